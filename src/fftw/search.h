// Which FFTW a caller would have had without fftlift, by the dynamic loader's own rules: the first
// definition among the executable's libraries, then among those opened with RTLD_GLOBAL, then among
// those that were opened together with the caller. Where fftlift was linked in place of FFTW, the
// system's FFTW takes that place.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "fftw/library.h"
#include "process/objects.h"

namespace fftlift::fftw {

class Search {
 public:
  // Calls `work` with the loaded objects fixed. If an answer needed the loader, such as to load a
  // library, it is called again after that. The caller must be shielded.
  static void run(FunctionRef<void(Search&)> work);

  // False once an answer has been a guess, and `work` is sure to be called again.
  [[nodiscard]] bool is_final() const { return wanted_.empty(); }
  [[nodiscard]] const std::vector<LoadedObject>& objects() const { return objects_; }
  [[nodiscard]] const LoadedObject* object_at(const void* address) const;
  [[nodiscard]] bool is_loaded(const Library& library) const;
  // False if this code was itself opened with dlopen, and so sees only those that linked it.
  [[nodiscard]] bool is_global() const { return is_global_; }
  // False if an earlier library, or the executable, defines the symbol too.
  [[nodiscard]] bool reaches_fftlift(std::string_view symbol) const;

  // Each is null if there is no such function. The caller may be unknown.
  const Library* for_caller(const LoadedObject* caller, Precision precision, Function function);
  // The same, but null where the caller has the function only because fftlift was preloaded.
  const Library* reached_by(const LoadedObject* caller, Precision precision, Function function);
  const Library* for_all_callers(Precision precision, Function function);
  // As dlsym on the object's handle searches, and as RTLD_DEEPBIND does.
  const Library* within(const LoadedObject& root, Precision precision, Function function);

  // The object that the program opened, and that brought this one.
  [[nodiscard]] const LoadedObject& root_of(const LoadedObject& object) const;
  [[nodiscard]] void* find_within(const LoadedObject& root, std::string_view symbol) const;

 private:
  // In the order of searching. Null is the place where fftlift was linked.
  using Scope = std::vector<const LoadedObject*>;
  // By question, an address in the library that the loader gave, or null.
  using Answers = std::map<std::string, const void*>;
  using Question = std::function<const void*()>;

  explicit Search(const Answers& answers);

  [[nodiscard]] std::size_t place_of(const LoadedObject& object) const {
    return static_cast<std::size_t>(&object - objects_.data());
  }
  [[nodiscard]] Scope with_dependencies(const LoadedObject& root) const;
  [[nodiscard]] std::vector<const LoadedObject*> linked_to_fftlift() const;
  const LoadedObject* ask_loader(const std::string& key, Question question);
  Scope opened_globally(Precision precision);
  Scope scope_of(const LoadedObject* caller, Precision precision);
  const LoadedObject* system_fftw(const Scope& scope, Precision precision);
  const LoadedObject* threads_library(const Scope& scope, const LoadedObject& core,
                                      Precision precision);
  const Library* library_in(Scope scope, Precision precision, Function function);

  const Answers& answers_;
  std::map<std::string, Question> wanted_;
  std::vector<LoadedObject> objects_;
  std::vector<std::vector<std::size_t>> needs_;  // of each object
  std::vector<bool> is_fftlift_;
  std::size_t initial_count_ = 0;  // of the objects that came with the executable
  std::size_t own_place_ = 0;
  bool is_global_ = false;
  Scope global_;
  std::map<std::tuple<Scope, Precision, bool>, const Library*> found_;
};

// The FFTW of a program that has linked fftlift, or of the fftlift command. Null if there is none.
const Library* default_library(Precision precision, Function function);

}  // namespace fftlift::fftw
