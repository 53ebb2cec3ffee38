#include "fftw/search.h"

#include <dlfcn.h>

#include <span>
#include <unordered_map>

#include "fftw/loading.h"
#include "fftw/registry.h"
#include "process/forks.h"
#include "process/shield.h"

namespace fftlift::fftw {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

void Search::run(FunctionRef<void(Search&)> work) {
  // A child forked inside dl_iterate_phdr could never call that, or dlopen, again.
  const ForkDelay delay;
  Answers answers;
  for (bool is_done = false; !is_done;) {
    std::map<std::string, Question> wanted;
    with_objects_fixed([&](LoadCounts /*counts*/) {
      Search search(answers);
      work(search);
      wanted = std::move(search.wanted_);
    });
    for (const auto& [key, question] : wanted) answers[key] = question();
    is_done = wanted.empty();
    if (!is_done) dlerror();  // our misses are not the program's errors
  }
}

Search::Search(const Answers& answers) : answers_(answers) {
  objects_.reserve(count_objects());
  for_each_object([&](const LoadedObject& object) { objects_.push_back(object); });
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (const LoadedObject& object : objects_) {
    for (const std::string_view name : {object.soname(), object.path(), file_name(object.path())})
      by_name.emplace(name, place_of(object));
    is_fftlift_.push_back(object.is_fftlift());
  }
  for (const LoadedObject& object : objects_) {
    std::vector<std::size_t>& needs = needs_.emplace_back();
    for (const std::string_view name : object.texts(DT_NEEDED)) {
      const auto found = by_name.find(by_name.contains(name) ? name : file_name(name));
      if (found != by_name.end()) needs.push_back(found->second);
    }
  }

  const Scope linked = with_dependencies(objects_[0]);
  initial_count_ = place_of(*std::ranges::max(linked)) + 1;
  static constexpr char landmark = 'f';
  own_place_ = place_of(*object_at(&landmark));
  is_global_ = is_fftlift_[own_place_] && own_place_ < initial_count_;
  if (!is_global_) global_.push_back(nullptr);
  // A library ahead of fftlift has had its turn, and would only call us again.
  for (std::size_t place = is_global_ ? own_place_ : 0; place < initial_count_; ++place) {
    if (!is_fftlift_[place]) {
      global_.push_back(&objects_[place]);
    } else if (std::ranges::any_of(linked, [&](const LoadedObject* object) {
                 return object != nullptr &&
                        std::ranges::contains(needs_[place_of(*object)], place);
               })) {
      global_.push_back(nullptr);
    }
  }
}

const LoadedObject* Search::object_at(const void* address) const {
  const auto found =
      std::ranges::find_if(objects_, [&](const auto& each) { return each.contains(address); });
  return found == objects_.end() ? nullptr : &*found;
}

bool Search::reaches_fftlift(std::string_view symbol) const {
  return is_global_ && std::ranges::none_of(std::span(objects_).first(own_place_),
                                            [&](const LoadedObject& object) {
                                              return object.find(symbol) != nullptr;
                                            });
}

bool Search::is_loaded(const Library& library) const {
  return std::ranges::all_of(std::array{"execute", "init_threads"}, [&](const char* name) {
    const void* address = library.find(find_function(name));
    const LoadedObject* owner = object_at(address);
    return address == nullptr ||
           (owner != nullptr && owner->find(symbol_of(library.precision, name)) == address);
  });
}

Search::Scope Search::with_dependencies(const LoadedObject& root) const {
  std::vector<std::size_t> places{place_of(root)};
  std::vector<bool> is_listed(objects_.size());
  is_listed[places[0]] = true;
  Scope scope;
  for (std::size_t next = 0; next < places.size(); ++next) {
    scope.push_back(is_fftlift_[places[next]] ? nullptr : &objects_[places[next]]);
    for (const std::size_t need : needs_[places[next]]) {
      if (!is_listed[need]) places.push_back(need);
      is_listed[need] = true;
    }
  }
  return scope;
}

// An object was loaded for the first earlier one that needs it.
const LoadedObject& Search::root_of(const LoadedObject& object) const {
  const std::size_t place = place_of(object);
  for (std::size_t earlier = 0; earlier < place; ++earlier) {
    if (std::ranges::contains(needs_[earlier], place)) return root_of(objects_[earlier]);
  }
  return object;  // NOLINT(bugprone-return-const-ref-from-parameter): it is one of objects_
}

void* Search::find_within(const LoadedObject& root, std::string_view symbol) const {
  const LoadedObject* owner = first_defining(with_dependencies(root), symbol);
  return owner == nullptr ? nullptr : owner->find(symbol);
}

std::vector<const LoadedObject*> Search::linked_to_fftlift() const {
  std::vector<const LoadedObject*> linkers;
  for (const LoadedObject& object : objects_) {
    if (std::ranges::any_of(needs_[place_of(object)],
                            [&](std::size_t need) { return is_fftlift_[need]; }))
      linkers.push_back(&object);
  }
  return linkers;
}

const LoadedObject* Search::ask_loader(const std::string& key, Question question) {
  if (const auto answer = answers_.find(key); answer != answers_.end())
    return object_at(answer->second);
  wanted_.emplace(key, std::move(question));
  return nullptr;
}

// Only the loader knows how a library was opened.
Search::Scope Search::opened_globally(Precision precision) {
  Scope scope;
  for (const char* name : {"execute", "init_threads"}) {
    const std::string symbol = symbol_of(precision, name);
    const LoadedObject* object =
        ask_loader(symbol, [symbol] { return keep_next_definition(symbol); });
    if (object != nullptr && place_of(*object) >= initial_count_ && !is_fftlift_[place_of(*object)])
      scope.push_back(object);
  }
  return scope;
}

// The program's own if it has one, such as Cray's, whatever its file is called.
const LoadedObject* Search::system_fftw(const Scope& scope, Precision precision) {
  const LoadedObject* loaded = first_defining(scope, core_marker(precision));
  if (loaded != nullptr && place_of(*loaded) < initial_count_) return loaded;
  for (const LoadedObject& object : objects_) {
    if (loaded == nullptr && object.soname().starts_with(file_stem(precision) + ".so"))
      loaded = &object;
  }
  if (loaded != nullptr) {
    const std::string path(loaded->path());
    ask_loader(path, [path] { return keep_loaded(path); });
    return loaded;
  }
  const auto linkers = linked_to_fftlift();
  const auto folders = search_folders(linkers.empty() ? objects_[0] : *linkers[0], objects_[0]);
  return ask_loader(file_stem(precision), [=] { return load_core(precision, folders); });
}

const LoadedObject* Search::threads_library(const Scope& scope, const LoadedObject& core,
                                            Precision precision) {
  if (const LoadedObject* own = first_defining(scope, symbol_of(precision, "ithreads_init")))
    return own;
  const bool openmp = links_openmp_fftw(linked_to_fftlift(), precision)
                          .value_or(first_defining(scope, "GOMP_parallel") != nullptr);
  const std::string path(core.path());
  return ask_loader(path + " threads", [=] { return load_threads(precision, path, openmp); });
}

const Library* Search::library_in(Scope scope, Precision precision, Function function) {
  const auto [known, is_new] = found_.try_emplace({scope, precision, is_for_threads(function)});
  if (is_new) {
    const auto linked = std::ranges::find(scope, nullptr);
    const bool is_shadowed =
        first_defining({scope.begin(), linked}, symbol_of(precision, "execute")) != nullptr;
    const LoadedObject* core =
        linked == scope.end() || is_shadowed ? nullptr : system_fftw(scope, precision);
    if (core != nullptr) {
      const LoadedObject* threads =
          is_for_threads(function) ? threads_library(scope, *core, precision) : nullptr;
      // What follows, such as MKL, must not fill in for a function that this FFTW lacks.
      scope.erase(linked, scope.end());
      scope.insert(scope.end(), {core, threads});
    }
    std::erase(scope, nullptr);
    if (const LoadedObject* owner = first_defining(scope, symbol_of(precision, "execute")))
      known->second = &register_library(precision, scope, with_dependencies(*owner));
  }
  const Library* library = known->second;
  return library != nullptr && library->find(function) != nullptr ? library : nullptr;
}

const Library* Search::for_all_callers(Precision precision, Function function) {
  return library_in(global_, precision, function);
}

const Library* Search::within(const LoadedObject& root, Precision precision, Function function) {
  return library_in(with_dependencies(root), precision, function);
}

Search::Scope Search::scope_of(const LoadedObject* caller, Precision precision) {
  Scope scope = global_;
  const Scope opened = opened_globally(precision);
  if (caller != nullptr) {
    // One that was opened after the caller had been bound did not change it.
    std::ranges::copy_if(opened, std::back_inserter(scope),
                         [&](const LoadedObject* object) { return object < caller; });
    scope.append_range(with_dependencies(root_of(*caller)));
  }
  scope.append_range(opened);
  return scope;
}

const Library* Search::reached_by(const LoadedObject* caller, Precision precision,
                                  Function function) {
  if (const Library* library = for_all_callers(precision, function)) return library;
  return library_in(scope_of(caller, precision), precision, function);
}

const Library* Search::for_caller(const LoadedObject* caller, Precision precision,
                                  Function function) {
  const Library* library = reached_by(caller, precision, function);
  if (library != nullptr || !is_final()) return library;
  // The caller found the function only because fftlift exports it.
  Scope scope = scope_of(caller, precision);
  scope.insert(scope.begin(), nullptr);
  return library_in(scope, precision, function);
}

const Library* default_library(Precision precision, Function function) {
  const Library* library = nullptr;
  shielded([&] {
    Search::run([&](Search& search) { library = search.for_caller(nullptr, precision, function); });
  });
  return library;
}

}  // namespace fftlift::fftw
