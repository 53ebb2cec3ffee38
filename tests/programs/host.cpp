// A program with no FFTW of its own, that loads modules which have theirs, or FFTW itself by
// handle.
#include <filesystem>

#include "cases.h"

// Found by RTLD_DEFAULT, and so not by RTLD_NEXT from here.
extern "C" pid_t getppid() noexcept { return -7; }

// A wrapper that looks up the real function at its first call, which may come from fftlift.
extern "C" int wrapped_sigmask(int how, const void* set, void* old) __asm__("pthread_sigmask");
int wrapped_sigmask(int how, const void* set, void* old) {
  static void* real = nullptr;
  if (real == nullptr) real = dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_sigmask");
  return reinterpret_cast<decltype(&wrapped_sigmask)>(real)(how, set, old);
}

namespace {

class Module {
 public:
  explicit Module(const std::string& name, int flags = RTLD_NOW)
      : handle_(dlopen(name.starts_with("libfftw3") ? name.c_str() : (folder() / name).c_str(),
                       flags)) {
    if (handle_ == nullptr) insist(dlerror(), false);
  }

  template <class Result = void, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle_, name))(arguments...);
  }
  [[nodiscard]] fftw_plan plan(unsigned flags = quick) const {
    return call<fftw_plan>("plan", flags);
  }
  [[nodiscard]] bool has_wisdom() const { return plan(quick | FFTW_WISDOM_ONLY) != nullptr; }
  [[nodiscard]] bool is_right(fftw_plan made) const { return call<int>("is_right", made) == 1; }
  [[nodiscard]] void* handle() const { return handle_; }

 private:
  static std::filesystem::path folder() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
  }

  void* handle_;
};

void expect_apart(const Module& one, const Module& other) {
  one.call("use_threads", 3);
  insist("threads", one.call<int>("threads") == 3 && other.call<int>("threads") == 1);
  fftw_plan kept = other.plan();
  insist("wisdom", other.has_wisdom() && !one.has_wisdom());
  insist("one", one.is_right(one.plan()));
  one.call("forget_in_fortran");
  insist("forgetting", other.has_wisdom() && !one.has_wisdom());
  one.call("clean_up");
  insist("cleanup", other.has_wisdom() && other.is_right(kept));
}

void two_fftws() {
  const int flags = case_argument == std::string("lazy") ? RTLD_LAZY : RTLD_NOW;
  const Module first("libmodule.so", flags);
  const Module second("libmodule_second.so", flags);
  expect_apart(first, second);
}

// Each module took these in its constructor, and the calls are made from here.
void early_pointers() {
  const Module first("libmodule.so");
  const Module second("libmodule_second.so");
  fftw_plan kept = second.plan();
  insist("first", first.is_right(first.plan()));
  (*static_cast<void (**)()>(dlsym(first.handle(), "forget")))();
  insist("apart", !first.has_wisdom() && second.has_wisdom() && second.is_right(kept));
}

// The first FFTW serves every module that is opened after it, and none that came before.
void global_fftw() {
  const Module before("libmodule_second.so");
  const Module global("libmodule.so", RTLD_NOW | RTLD_GLOBAL);
  const Module after("libmodule_second_again.so");
  insist("right", after.is_right(after.plan()));
  insist("shared", global.has_wisdom() && !before.has_wisdom());
}

void global_lookalike_later() {
  const Module module("libmodule.so");
  const Module lookalike("liblookalike.so", RTLD_NOW | RTLD_GLOBAL);
  insist("right", module.is_right(module.plan()));
}

void deep_binding() {
  const Module global("libmodule.so", RTLD_NOW | RTLD_GLOBAL);
  expect_apart(Module("libmodule_second.so", RTLD_NOW | RTLD_DEEPBIND), global);
}

// More often than there are bound entry points, and each time at other addresses.
void unloading() {
  for (std::size_t turn = 0; turn < 12; ++turn) {
    const Module module(turn % 2 == 0 ? "libmodule.so" : "libmodule_second.so");
    insist("fresh", !module.has_wisdom() && module.is_right(module.plan()));
    dlclose(module.handle());
    static std::vector<std::vector<char>> in_the_way;
    in_the_way.emplace_back(3 << 20);
  }
}

void at_load() {
  const Module module("libmodule_at_load.so");
  state("right", *static_cast<int*>(dlsym(module.handle(), "right_at_load")));
  insist("later", module.is_right(module.plan()));
}

// This one exports nothing.
void relinked_at_load() { const Module module("libmodule_relinked_at_load.so"); }

// As at_load, when the GPU is in use already.
void at_later_load() {
  const Module first("libmodule.so");
  insist("first", first.is_right(first.plan()));
  at_load();
}

void by_handle() {
  const Module fftw("libfftw3.so.3",
                    case_argument == std::string("deep") ? RTLD_LAZY | RTLD_DEEPBIND : RTLD_NOW);
  const Module second("libfftwB.so.3");
  const Module threads("libfftw3_threads.so.3");
  std::vector<double> in = noise(128);
  std::vector<double> out(128);
  const fftw_iodim axis{64, 1, 1};
  const auto plan = [&](const Module& library, unsigned flags) {
    return library.call<fftw_plan>("fftw_plan_guru_dft", 1, &axis, 0, nullptr, in.data(),
                                   out.data(), FFTW_BACKWARD, flags);
  };
  insist("threads", threads.call<int>("fftw_init_threads") == 1);
  fftw.call("fftw_execute", plan(fftw, quick));
  show("guru", out);
  insist("apart", plan(threads, quick | FFTW_WISDOM_ONLY) != nullptr &&
                      plan(second, quick | FFTW_WISDOM_ONLY) == nullptr);
  auto* real = second.call<fftw_plan>("fftw_plan_r2r_2d", 8, 16, in.data(), out.data(), FFTW_DHT,
                                      FFTW_REDFT10, quick);
  second.call("dfftw_execute_r2r__", &real, in.data(), out.data());
  second.call("fftw_destroy_plan", real);
  show("fortran", out);
}

void other_lookups() {
  const Module fftw("libfftw3.so.3");
  const Module module("libmodule.so");
  const auto parent = [](void* handle) {
    return reinterpret_cast<pid_t (*)()>(dlsym(handle, "getppid"))();
  };
  insist("scopes",
         parent(RTLD_DEFAULT) == -7 && parent(RTLD_NEXT) > 0 && parent(module.handle()) > 0);
  for (const char* missing : {"fftw_init_threads", "fftwf_execute", "nothing"}) {
    insist("missing", dlsym(fftw.handle(), missing) == nullptr);
    insist("error", std::string(dlerror()).contains(missing));
  }
  insist("found", dlsym(fftw.handle(), "fftw_execute") == dlsym(fftw.handle(), "fftw_execute") &&
                      dlerror() == nullptr);
  std::printf("exact %s\n", static_cast<const char*>(dlsym(fftw.handle(), "fftw_version")));
  insist("right", module.is_right(module.plan()));
}

void relinked_module() {
  const Module second("libmodule_second.so");
  expect_apart(second, Module(case_argument));
}

}  // namespace

int main(int argc, char** argv) {
  const Cases cases{{"two_fftws", two_fftws},
                    {"global_fftw", global_fftw},
                    {"early_pointers", early_pointers},
                    {"global_lookalike_later", global_lookalike_later},
                    {"deep_binding", deep_binding},
                    {"unloading", unloading},
                    {"at_load", at_load},
                    {"relinked_at_load", relinked_at_load},
                    {"at_later_load", at_later_load},
                    {"by_handle", by_handle},
                    {"other_lookups", other_lookups},
                    {"relinked_module", relinked_module}};
  if (argc < 2 || !cases.contains(argv[1])) return 2;
  if (argc > 2) case_argument = argv[2];
  cases.at(argv[1])();
}
