// What solvers need of resident arrays: broadcasting, reductions, vector fields, and transforms
// along some axes. Each case draws its work from the seed in its argument.
#include <deque>
#include <limits>

#include "resident_fields.h"

namespace {

std::minstd_rand random_for_case() {
  return std::minstd_rand(1 + std::strtoul(case_argument, nullptr, 10));
}

const std::vector<Lengths> shapes{{33, 34, 6}, {35, 5, 33}, {40, 36}, {5, 7, 9}, {300}};

// The element of `operand` that goes with element `index` of an array of `lengths`.
Wide repeated(const Field& operand, const Lengths& lengths, std::size_t index) {
  std::size_t place = 0;
  std::size_t stride = 1;
  auto full = lengths.rbegin();
  for (auto own = operand.lengths.rbegin(); own != operand.lengths.rend(); ++own, ++full) {
    if (*own > 1) place += index % static_cast<std::size_t>(*full) * stride;
    index /= static_cast<std::size_t>(*full);
    stride *= static_cast<std::size_t>(*own);
  }
  return operand.wanted[place];
}

void normalise(Field& z) {
  const double factor = 1 / static_cast<double>(std::abs(std::ranges::max(
                                z.wanted, {}, [](Wide value) { return std::norm(value); })));
  fftlift::scale(z.resident, factor);
  for (Wide& value : z.wanted) value *= factor;
}

void check_reductions(const Field& x, const Field& y) {
  Wide sum;
  Wide dot;
  long double squares = 0;
  long double largest = 0;
  for (std::size_t i = 0; i < x.wanted.size(); ++i) {
    sum += x.wanted[i];
    dot += std::conj(x.wanted[i]) * repeated(y, x.lengths, i);
    squares += std::norm(x.wanted[i]);
    largest = std::max(largest, std::abs(x.wanted[i]));
  }
  expect_close({fftlift::sum(x.resident), fftlift::dot(x.resident, y.resident),
                fftlift::norm(x.resident), fftlift::max_abs(x.resident)},
               {sum, dot, std::sqrt(squares), largest}, "a reduction", 1e-11);
}

// Long runs of calls, which are held back and fused, with now and then something that needs them.
void pointwise_chain(int type, const Lengths& lengths, std::minstd_rand& random) {
  std::deque<Field> fields;
  constexpr unsigned whole = 26;
  for (unsigned seed = 1; seed <= whole; ++seed)
    fields.emplace_back(seed % 5 == 0 ? FFTLIFT_REAL : type, lengths, seed);
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    Lengths along(lengths.size() - axis, 1);
    along[0] = lengths[axis];
    fields.emplace_back(axis == 1 && type == FFTLIFT_COMPLEX ? type : FFTLIFT_REAL, along,
                        40 + axis);
  }
  for (int turn = 0; turn < 90; ++turn) {
    Field& z = fields[random() % 4 + 5 * (random() % 5)];
    const auto any = [&]() -> Field& {
      return fields[random() % 3 == 0 ? whole + random() % lengths.size() : random() % whole];
    };
    const Field& x = any();
    const Field& y = any();
    const Field& w = any();
    const Number a(0.5, z.is_complex ? -0.25 : 0);
    std::vector<Wide> result(z.wanted.size());
    for (std::size_t i = 0; i < result.size(); ++i) {
      const auto at = [&](const Field& field) { return repeated(field, lengths, i); };
      result[i] = Wide(a) * at(x) * at(y) + 0.75L * at(w);
    }
    fftlift::multiply_add(z.resident, a, x.resident, y.resident, 0.75, w.resident);
    z.wanted = result;
    if (turn % 8 == 7 && z.is_complex) c2c(z, z, FFTW_FORWARD);
    if (turn % 8 == 7) normalise(z);
    if (turn % 41 == 40) check_reductions(z, x);
    // The earlier calls must still see a repeated operand's old values.
    if (turn % 29 == 28) normalise(fields.back());
  }
  for (const Field& field : fields) field.check("a chain of pointwise calls");
}

void pointwise() {
  auto random = random_for_case();
  for (const Lengths& lengths : shapes) {
    for (const int type : {FFTLIFT_REAL, FFTLIFT_COMPLEX, FFTLIFT_PADDED})
      pointwise_chain(type, lengths, random);
    Field z(FFTLIFT_COMPLEX, lengths, 1);
    for (const int type : {FFTLIFT_REAL, FFTLIFT_COMPLEX}) {
      Field y(type, lengths, 2);
      std::ranges::replace(y.numbers, 0.0, 1.0);
      y.wanted = y.on_host();
      y.resident.send();
      fftlift::divide(z.resident, z.resident, y.resident);
      expect_pointwise(z, z, y, std::divides{});
    }
    z.check("a quotient");
  }
}

// Prints their exact values, which must be the same in each run.
void reductions() {
  const Lengths lengths{65, 66, 67};
  const Field x(FFTLIFT_COMPLEX, lengths, 1);
  const Field y(FFTLIFT_PADDED, lengths, 2);
  check_reductions(x, y);
  check_reductions(y, x);
  std::printf("%a %a %a\n", fftlift::sum(x.resident).imag(),
              fftlift::dot(x.resident, y.resident).real(), fftlift::norm(y.resident));

  // A float's own precision could not count these.
  std::vector<float> floats(std::size_t{40} * 1000, 1);
  floats[0] = 0x1p30F;
  const fftlift::Resident singles(floats.data(), {40, 1000});
  expect(fftlift::sum(singles) == 0x1p30 + 39999, "a sum of floats");
  fftlift::multiply_add(singles, 2, singles, singles, 1, singles);
  expect(fftlift::max_abs(singles) == 0x1p61 && fftlift::sum(singles).real() >= 0x1p61 + 110000,
         "floats");

  for (const double size : {1e300, 1e-300}) {
    std::vector<Number> extreme(4, {3 * size, 4 * size});
    const fftlift::Resident array(extreme.data(), {4});
    expect_close({fftlift::norm(array), fftlift::max_abs(array)}, {10 * size, 5 * size},
                 "a norm at the end of the range");
    fftlift::divide(array, array, array);
    expect_close({fftlift::sum(array)}, {4}, "a quotient at the end of the range");
    extreme.assign(4, 1);
    extreme[1] = std::numeric_limits<double>::quiet_NaN();
    array.send();
    expect(std::isnan(fftlift::max_abs(array)) && std::isnan(fftlift::norm(array)),
           "a NaN is hidden");
  }
}

// One transform of some axes of an array, and of a part of the others.
struct Partial {
  std::vector<fftw_iodim> axes;
  std::vector<fftw_iodim> batch;
  std::vector<fftw_r2r_kind> kinds;
  int offset = 0;

  Partial(const Lengths& lengths, std::minstd_rand& random) {
    const auto chosen = 1 + random() % ((1U << lengths.size()) - 1);
    auto stride = static_cast<int>(product(lengths));
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
      const auto length = static_cast<int>(lengths[axis]);
      stride /= length;
      const int first = random() % 4 == 0 ? static_cast<int>(random() % 4) : 0;
      offset += first * stride;
      if ((chosen >> axis & 1U) != 0) {
        axes.push_back({length - first, stride, stride});
        kinds.push_back(static_cast<fftw_r2r_kind>(random() % 11));
      } else {
        batch.push_back({random() % 5 == 0 ? 1 : length - first, stride, stride});
      }
    }
  }

  void run(bool is_complex, std::vector<double>& in, std::vector<double>& out) const {
    const auto rank = static_cast<int>(axes.size());
    const auto batch_rank = static_cast<int>(batch.size());
    constexpr unsigned flags = FFTW_ESTIMATE | FFTW_PRESERVE_INPUT;
    run_once(is_complex ? fftw_plan_guru_dft(rank, axes.data(), batch_rank, batch.data(),
                                             as_complex(in) + offset, as_complex(out) + offset,
                                             FFTW_BACKWARD, flags)
                        : fftw_plan_guru_r2r(rank, axes.data(), batch_rank, batch.data(),
                                             in.data() + offset, out.data() + offset, kinds.data(),
                                             flags));
  }
};

std::vector<Wide> widened(const std::vector<double>& numbers) {
  return {numbers.begin(), numbers.end()};
}

// Against plain FFTW on copies. Prints how many executes were on attached arrays.
void partial_transforms() {
  auto random = random_for_case();
  int executes = 0;
  for (const Lengths& lengths : {Lengths{33, 34, 6}, {35, 7, 9}, {40, 36}, {32, 5}}) {
    for (const bool is_complex : {false, true}) {
      const int type = is_complex ? FFTLIFT_COMPLEX : FFTLIFT_REAL;
      std::array<Field, 2> fields{Field(type, lengths, 1), Field(type, lengths, 2)};
      std::array plain{fields[0].numbers, fields[1].numbers};
      for (int turn = 0; turn < 12; ++turn, ++executes) {
        const Partial partial(lengths, random);
        const std::size_t in = random() % 2;
        const std::size_t out = random() % 2;
        partial.run(is_complex, fields[in].numbers, fields[out].numbers);
        partial.run(is_complex, plain[in], plain[out]);
        if (turn % 3 != 2) continue;
        fields[out].resident.fetch();
        expect_close(widened(fields[out].numbers), widened(plain[out]), "a partial transform");
      }
    }
  }
  // Real transforms that cufftXt does not take, and one whose halved axis is the first.
  Field padded(FFTLIFT_PADDED, {33, 5, 8}, 3);
  r2c(padded, padded);
  padded.check("a narrow r2c");
  c2r(padded, padded);
  padded.check("a narrow c2r");
  Field real(FFTLIFT_REAL, {64, 6}, 4);
  Field half(FFTLIFT_COMPLEX, {33, 6}, 5);
  std::array plain{real.numbers, half.numbers};
  for (const auto& [in, out] :
       {std::tie(real.numbers, half.numbers), std::tie(plain[0], plain[1])}) {
    const int length = 64;
    run_once(fftw_plan_many_dft_r2c(1, &length, 6, in.data(), nullptr, 6, 1, as_complex(out),
                                    nullptr, 6, 1, FFTW_ESTIMATE));
  }
  half.resident.fetch();
  expect_close(widened(half.numbers), widened(plain[1]), "an r2c of columns");
  std::printf("%d", executes + 3);
}

// The rows of these boxes are as far apart as padded ones would be.
void boxes_with_a_halo() {
  for (const int corner : {0, 2}) {
    Field real(FFTLIFT_REAL, {34, 34}, 1);
    Field half(FFTLIFT_COMPLEX, {34, 17}, 2);
    std::array plain{real.numbers, half.numbers};
    for (const auto& [grid, spectrum] :
         {std::tie(real.numbers, half.numbers), std::tie(plain[0], plain[1])}) {
      const std::array<fftw_iodim, 2> forward{{{32, 34, 17}, {32, 1, 1}}};
      const std::array<fftw_iodim, 2> backward{{{32, 17, 34}, {32, 1, 1}}};
      double* box = grid.data() + 68 + corner;
      run_once(fftw_plan_guru_dft_r2c(2, forward.data(), 0, nullptr, box, as_complex(spectrum) + 34,
                                      FFTW_ESTIMATE));
      run_once(fftw_plan_guru_dft_c2r(2, backward.data(), 0, nullptr, as_complex(spectrum) + 34,
                                      box, FFTW_ESTIMATE));
    }
    real.resident.fetch();
    expect_close(widened(real.numbers), widened(plain[0]), "a box or its halo");
  }
}

// Prints where a small plan has run.
void route() {
  Field field(FFTLIFT_COMPLEX, {8}, 1);
  fftw_plan plan = fftw_plan_dft_1d(8, as_complex(field.numbers), as_complex(field.numbers),
                                    FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_execute(plan);
  std::printf("%s", fftlift_route(plan));
  fftw_destroy_plan(plan);
}

void vector_fields() {
  constexpr int points = 32 * 34 * 6;
  constexpr int modes = 32 * 34 * 4;
  const std::array lengths{32, 34, 6};
  std::vector<double> u = noise(std::size_t{3} * points);
  std::vector<Number> spectrum(std::size_t{3} * modes);
  const std::vector<double> first = u;
  auto* half = reinterpret_cast<fftw_complex*>(spectrum.data());
  const auto field = fftlift::Resident::vector_field(u.data(), 3, {32, 34, 6});
  const auto spectra = fftlift::Resident::vector_field(spectrum.data(), 3, {32, 34, 4});
  const Field weights(FFTLIFT_REAL, {34, 1}, 2);

  run_once(fftw_plan_many_dft_r2c(3, lengths.data(), 3, u.data(), nullptr, 1, points, half, nullptr,
                                  1, modes, FFTW_ESTIMATE));
  fftlift::scale(spectra, 1.0 / points);
  fftlift::axpby(spectra[0], 1, spectra[0], 2, spectra[2]);
  run_once(fftw_plan_dft_c2r(3, lengths.data(), half, u.data(), FFTW_ESTIMATE));
  run_once(fftw_plan_many_dft_c2r(3, lengths.data(), 2, half + modes, nullptr, 1, modes, &u[points],
                                  nullptr, 1, points, FFTW_ESTIMATE));
  fftlift::multiply(field, field, weights.resident);

  std::vector<Wide> wanted = widened(first);
  long double squares = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (i < points) wanted[i] += 2 * first[std::size_t{2} * points + i];
    wanted[i] *= weights.wanted[i / 6 % 34];
    squares += std::norm(wanted[i]);
  }
  expect_close({fftlift::dot(field, field)}, {squares}, "a field's dot product");
  field[1].fetch();
  expect_close({u[points]}, {wanted[points]}, "a component");

  int count = 0;
  std::array<fftlift_shard, FFTLIFT_MAX_SHARDS> shards{};
  std::vector<double> pair(std::size_t{2} * points);
  const auto two = fftlift::Resident::vector_field(pair.data(), 2, {32, 34, 6});
  const Lengths too_many{65, 1};
  expect_status(fftlift_scale(&u[points], 2, 0), FFTLIFT_UNKNOWN_ARRAY, "fftlift_component");
  expect_status(fftlift_release(field[0].data()), FFTLIFT_UNKNOWN_ARRAY, "the whole field");
  expect_status(fftlift_multiply(u.data(), u.data(), pair.data()), FFTLIFT_MISMATCH,
                "2 components");
  expect_status(fftlift_multiply(field[0].data(), u.data(), u.data()), FFTLIFT_MISMATCH,
                "3 components");
  expect_status(fftlift_multiply(u.data(), u.data(), field[1].data()), FFTLIFT_OVERLAP,
                "component");
  expect_status(fftlift_multiply(weights.resident.data(), field[0].data(), field[0].data()),
                FFTLIFT_MISMATCH, "34x1");
  expect_status(fftlift_divide(u.data(), u.data(), nullptr), FFTLIFT_UNKNOWN_ARRAY, "no array");
  expect_status(fftlift_sum(u.data(), nullptr, nullptr), FFTLIFT_BAD_ARGUMENT, "somewhere");
  expect_status(fftlift_shards(u.data(), shards.data(), &count), FFTLIFT_BAD_ARGUMENT, "component");
  expect_status(fftlift_attach(&count, FFTLIFT_VECTOR, 2, too_many.data()), FFTLIFT_BAD_ARGUMENT,
                "1 to 64");
  expect(fftlift_component(u.data(), 3) == nullptr, "a fourth component");
  field.fetch();
  expect_close(widened(u), wanted, "a vector field");
}

}  // namespace

Cases solver_cases() {
  return {{"pointwise", pointwise},
          {"reductions", reductions},
          {"partial_transforms", partial_transforms},
          {"boxes_with_a_halo", boxes_with_a_halo},
          {"route", route},
          {"vector_fields", vector_fields}};
}
