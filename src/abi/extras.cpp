// The functions of fftlift.h.
#include <fftlift/fftlift.h>

#include <cstdio>

#include "abi/free_watch.h"
#include "process/shield.h"
#include "resident/error.h"
#include "resident/operations.h"
#include "runtime/resident_access.h"
#include "runtime/row_filter.h"

using fftlift::Domain;
using fftlift::Formula;
using fftlift::Geometry;
using fftlift::Index;
using fftlift::Order;
using fftlift::ReductionKind;
using fftlift::ResidentAccess;
using fftlift::Scalar;
using fftlift::resident::Failure;
using fftlift::resident::Field;
using fftlift::resident::require;
using fftlift::resident::ResidentArray;

struct fftlift_job : fftlift::FilterJob {
  using FilterJob::FilterJob;
};

namespace {

thread_local std::array<char, 256> last_error{};

fftlift_status fail(fftlift_status status, const std::exception& error) {
  static_cast<void>(std::snprintf(last_error.data(), last_error.size(), "%s", error.what()));
  return status;
}

fftlift_status guarded(fftlift::FunctionRef<void()> work) {
  fftlift_status status = FFTLIFT_OK;
  fftlift::shielded([&] {
    try {
      fftlift::on_large_stack(work);
    } catch (const Failure& error) {
      status = fail(error.status(), error);
    } catch (const std::exception& error) {
      const bool is_lost = fftlift::is_device_lost(error);
      if (is_lost) fftlift::Runtime::get().count_failure(error);
      status = fail(is_lost ? FFTLIFT_LOST : FFTLIFT_NO_MEMORY, error);
    }
  });
  return status;
}

fftlift_status with_arrays(fftlift::FunctionRef<void(ResidentAccess&)> work) {
  return guarded([&] {
    ResidentAccess access;
    work(access);
  });
}

fftlift_status for_each_component(const void* handle,
                                  fftlift::FunctionRef<void(ResidentArray&)> work) {
  return with_arrays([&](ResidentAccess& access) {
    for (const auto& component : access.find(handle)) work(*component);
  });
}

// An operand that the formula lacks is nothing, which a null pointer from the program is not.
fftlift_status assign(const fftlift::Assignment<std::optional<const void*>>& assignment) {
  return with_arrays([&](ResidentAccess& access) {
    fftlift::resident::assign(assignment.with_operands([&](std::optional<const void*> handle) {
      return handle ? access.find(*handle) : Field{};
    }));
  });
}

fftlift_status give(double* re, double* im, fftlift::FunctionRef<Scalar(ResidentAccess&)> compute) {
  return with_arrays([&](ResidentAccess& access) {
    require(re != nullptr, "the result needs somewhere to go");
    const Scalar result = compute(access);
    *re = result.re;
    if (im != nullptr) *im = result.im;
  });
}

Geometry geometry_of(int type, std::vector<Index> lengths, Index components = 1) {
  const int storage = type & ~FFTLIFT_FLOAT;
  require(storage >= FFTLIFT_REAL && storage <= FFTLIFT_PADDED,
          "the type must be FFTLIFT_REAL, FFTLIFT_COMPLEX or FFTLIFT_PADDED, with or without "
          "FFTLIFT_FLOAT");
  fftlift::Problem sized{.batch = {{components}}};
  for (const Index length : lengths) sized.axes.push_back({length});
  require(has_sane_sizes(sized), "lengths must be positive, with a product under 2^50");
  return {(type & FFTLIFT_FLOAT) != 0 ? fftlift::Precision::f32 : fftlift::Precision::f64,
          static_cast<fftlift::Storage>(storage), std::move(lengths)};
}

}  // namespace

const char* fftlift_version() { return FFTLIFT_VERSION; }

const char* fftlift_error() { return last_error.data(); }

const char* fftlift_route(const void* plan) {
  const fftlift::PlanInfo* known = fftlift::plan_table.find(plan);
  const bool is_known = known != nullptr && known->describes(*known->library, plan);
  return to_text(is_known ? fftlift::Runtime::get().last_route(*known) : fftlift::Route::fftw)
      .data();
}

fftlift_status fftlift_attach(void* array, int type, int rank, const ptrdiff_t* lengths) {
  return guarded([&] {
    const int leading = (type & FFTLIFT_VECTOR) != 0 ? 1 : 0;
    require(
        rank >= 1 + leading && rank <= 3 + leading && lengths != nullptr,
        "an array needs 1 to 3 lengths, after its number of components if it has FFTLIFT_VECTOR");
    const Index components = leading == 1 ? lengths[0] : 1;
    require(components >= 1 && components <= FFTLIFT_MAX_COMPONENTS,
            "a vector field needs 1 to 64 components");
    const Geometry geometry =
        geometry_of(type & ~FFTLIFT_VECTOR, {lengths + leading, lengths + rank}, components);
    ResidentAccess(true).attach(array, geometry, components);
    fftlift::abi::watch_frees();
  });
}

void* fftlift_component(const void* field, int index) {
  void* handle = nullptr;
  with_arrays([&](ResidentAccess& access) {
    const Field components = access.arrays().find_whole(field);
    require(index >= 0 && index < std::ssize(components),
            "the field has no component of that number");
    handle = component_handle(*components[static_cast<std::size_t>(index)]);
  });
  return handle;
}

fftlift_status fftlift_fetch(void* array) {
  return for_each_component(array, [](ResidentArray& found) { found.fetch(); });
}

fftlift_status fftlift_send(void* array) {
  return with_arrays([&](ResidentAccess& access) {
    // All are marked first, so that none keeps old data if an upload fails.
    const Field field = access.find(array);
    for (const auto& component : field) component->sent();
    for (const auto& component : field) component->make_current_on_gpus();
  });
}

fftlift_status fftlift_release(void* array) {
  return with_arrays(
      [&](ResidentAccess& access) { access.release(access.arrays().find_whole(array)); });
}

fftlift_status fftlift_overwrite(void* array, fftlift_domain domain) {
  return with_arrays([&](ResidentAccess& access) {
    const bool spectral = domain == FFTLIFT_SPECTRAL;
    require(spectral || domain == FFTLIFT_SPATIAL,
            "the domain must be FFTLIFT_SPATIAL or FFTLIFT_SPECTRAL");
    // The host's copy is not poisoned, as a send may follow.
    for (const auto& found : access.arrays().find(array)) {
      found->set_domain(spectral ? Domain::spectral : Domain::spatial);
      found->written_on_gpus(spectral && found->can_be_shuffled() ? Order::shuffled
                                                                  : Order::natural);
    }
  });
}

fftlift_status fftlift_scale(void* x, double a_re, double a_im) {
  return assign({.z = x, .x = x, .a = {a_re, a_im}});
}

fftlift_status fftlift_multiply(void* z, const void* x, const void* y) {
  return assign({Formula::product, z, x, y});
}

fftlift_status fftlift_multiply_conjugate(void* z, const void* x, const void* y) {
  return assign({Formula::conjugate_product, z, x, y});
}

fftlift_status fftlift_divide(void* z, const void* x, const void* y) {
  return assign({Formula::quotient, z, x, y});
}

fftlift_status fftlift_axpby(void* z, double a_re, double a_im, const void* x, double b_re,
                             double b_im, const void* y) {
  return assign({.z = z, .x = x, .w = y, .a = {a_re, a_im}, .b = {b_re, b_im}});
}

fftlift_status fftlift_multiply_add(void* z, double a_re, double a_im, const void* x, const void* y,
                                    double b_re, double b_im, const void* w) {
  return assign({Formula::product, z, x, y, w, {a_re, a_im}, {b_re, b_im}});
}

fftlift_status fftlift_sum(const void* x, double* re, double* im) {
  return give(re, im,
              [&](ResidentAccess& access) { return reduce(ReductionKind::sum, access.find(x)); });
}

fftlift_status fftlift_dot(const void* x, const void* y, double* re, double* im) {
  return give(re, im, [&](ResidentAccess& access) {
    return reduce(ReductionKind::dot, access.find(x), access.find(y));
  });
}

fftlift_status fftlift_norm(const void* x, double* result) {
  return give(result, nullptr,
              [&](ResidentAccess& access) { return Scalar{norm(access.find(x))}; });
}

fftlift_status fftlift_max_abs(const void* x, double* result) {
  return give(result, nullptr, [&](ResidentAccess& access) {
    return reduce(ReductionKind::largest, access.find(x));
  });
}

fftlift_status fftlift_shards(void* array, fftlift_shard shards[FFTLIFT_MAX_SHARDS], int* count) {
  return with_arrays([&](ResidentAccess& access) {
    const Field field = access.find(array);
    require(shards != nullptr && count != nullptr,
            "the shards and their count need somewhere to go");
    require(field.size() == 1,
            "a vector field has shards for each component; name one with fftlift_component");
    const auto exposed = expose_shards(*field[0], fftlift::Runtime::get().options().verify);
    std::ranges::copy(exposed, shards);
    *count = static_cast<int>(exposed.size());
  });
}

fftlift_status fftlift_natural_order(void* array) {
  return for_each_component(array, [](ResidentArray& found) { found.put_in(Order::natural); });
}

fftlift_status fftlift_filter_rows(int type, ptrdiff_t rows, ptrdiff_t length, const void* in,
                                   const void* weights, void* out, fftlift_job** job) {
  return guarded([&] {
    require(job != nullptr, "the job needs somewhere to go");
    *job = nullptr;
    *job = new fftlift_job(geometry_of(type, {rows, length}), in, weights, out);
  });
}

fftlift_status fftlift_wait(fftlift_job* job) {
  return guarded([&] {
    require(job != nullptr, "the job is null");
    std::unique_ptr<fftlift_job>(job)->finish();
  });
}
