// The functions of fftlift.h.
#include <fftlift/fftlift.h>

#include <cstdio>

#include "process/shield.h"
#include "resident/error.h"
#include "resident/filter.h"
#include "resident/operations.h"
#include "resident/residence.h"

using fftlift::DeviceError;
using fftlift::Formula;
using fftlift::Order;
using fftlift::Pointwise;
using fftlift::resident::Array;
using fftlift::resident::Failure;
using fftlift::resident::Geometry;
using fftlift::resident::Visit;

struct fftlift_job : fftlift::resident::FilterJob {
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
    } catch (const DeviceError& error) {
      const bool is_lost = error.cause() == DeviceError::Cause::lost;
      if (is_lost) fftlift::Runtime::get().count_failure(error);
      status = fail(is_lost ? FFTLIFT_LOST : FFTLIFT_NO_MEMORY, error);
    } catch (const std::exception& error) {
      status = fail(FFTLIFT_NO_MEMORY, error);
    }
  });
  return status;
}

template <class Work>
fftlift_status with_array(const void* host, Work work) {
  return guarded([&] { work(Visit().array(host)); });
}

fftlift_status pointwise(const Pointwise& work, void* z, const void* x, const void* y) {
  return guarded([&] {
    Visit visit;
    apply(work, visit.array(z), visit.array(x), visit.array(y));
  });
}

void require(bool holds, const char* message) {
  if (!holds) throw Failure(FFTLIFT_BAD_ARGUMENT, message);
}

}  // namespace

const char* fftlift_version() { return FFTLIFT_VERSION; }

const char* fftlift_error() { return last_error.data(); }

const char* fftlift_route(const void* plan) {
  const fftlift::Plan* known = fftlift::plan_table.find(plan);
  const bool is_known = known != nullptr && known->describes(known->library, plan);
  return to_text(is_known ? fftlift::Runtime::get().last_route(*known) : fftlift::Route::fftw)
      .data();
}

fftlift_status fftlift_attach(void* array, int type, int rank, const ptrdiff_t* lengths) {
  return guarded([&] {
    require(rank >= 1 && rank <= 3 && lengths != nullptr, "an array needs 1 to 3 lengths");
    const Geometry geometry = Geometry::from_api(type, {lengths, lengths + rank});
    Visit(true).attach(array, geometry);
  });
}

fftlift_status fftlift_fetch(void* array) {
  return with_array(array, [](Array& found) { found.make_current_on_host(); });
}

fftlift_status fftlift_send(void* array) {
  return with_array(array, [](Array& found) {
    found.written_on_host();
    found.make_current_in_shards();
  });
}

fftlift_status fftlift_release(void* array) {
  return guarded([&] { Visit().release(array); });
}

fftlift_status fftlift_overwrite(void* array, fftlift_domain domain) {
  return with_array(array, [&](Array& found) {
    const bool spectral = domain == FFTLIFT_SPECTRAL;
    require(spectral || domain == FFTLIFT_SPATIAL,
            "the domain must be FFTLIFT_SPATIAL or FFTLIFT_SPECTRAL");
    found.show_face(spectral);
    found.written_in_shards(spectral && found.can_be_shuffled() ? Order::shuffled : Order::natural);
  });
}

fftlift_status fftlift_scale(void* x, double a_re, double a_im) {
  return pointwise({.formula = Formula::scale, .a = {a_re, a_im}}, x, x, x);
}

fftlift_status fftlift_multiply(void* z, const void* x, const void* y) {
  return pointwise({.formula = Formula::product}, z, x, y);
}

fftlift_status fftlift_multiply_conjugate(void* z, const void* x, const void* y) {
  return pointwise({.formula = Formula::conjugate_product}, z, x, y);
}

fftlift_status fftlift_axpby(void* z, double a_re, double a_im, const void* x, double b_re,
                             double b_im, const void* y) {
  return pointwise({.formula = Formula::sum, .a = {a_re, a_im}, .b = {b_re, b_im}}, z, x, y);
}

fftlift_status fftlift_shards(void* array, fftlift_shard shards[FFTLIFT_MAX_SHARDS], int* count) {
  return with_array(array, [&](Array& found) {
    require(shards != nullptr && count != nullptr,
            "the shards and their count need somewhere to go");
    const std::vector<fftlift_shard> exposed = expose_shards(found);
    std::ranges::copy(exposed, shards);
    *count = static_cast<int>(exposed.size());
  });
}

fftlift_status fftlift_natural_order(void* array) {
  return with_array(array, [](Array& found) { found.put_in(Order::natural); });
}

fftlift_status fftlift_filter_rows(int type, ptrdiff_t rows, ptrdiff_t length, const void* in,
                                   const void* weights, void* out, fftlift_job** job) {
  return guarded([&] {
    require(job != nullptr, "the job needs somewhere to go");
    *job = nullptr;
    *job = new fftlift_job(Geometry::from_api(type, {rows, length}), in, weights, out);
  });
}

fftlift_status fftlift_wait(fftlift_job* job) {
  return guarded([&] {
    require(job != nullptr, "the job is null");
    std::unique_ptr<fftlift_job>(job)->finish();
  });
}
