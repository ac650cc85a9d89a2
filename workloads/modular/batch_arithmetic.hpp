// Products, inverses and powers of whole batches of residues, each of which runs as jobs on the runtime's workers.
#pragma once

#include <map>
#include <mutex>

#include "yoke/workloads/modular/index_sets.hpp"
#include "yoke/workloads/modular/runner.hpp"

namespace yoke::modular {

/// Results that have not been gathered into one batch. Result i is the row of `first` or `second` that places[i] names.
struct IndexedRows {
  Rows first, second;
  Indices places;
};

/// A number shares a factor with the modulus.
struct NoInverse : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Arithmetic on batches of residues modulo one number. Rows are fully reduced and in Montgomery form, unless a
/// function says otherwise. Timing depends on counts and indices only. Any thread may use it.
class BatchArithmetic {
 public:
  /// `name` starts the names of its routines, such as "rsa-2048".
  BatchArithmetic(Runtime& runtime, std::string name, Modulus modulus, modexp::Variant variant = {});

  const Modulus& modulus() const { return modulus_; }
  std::size_t words() const { return modulus_.words(); }

  /// Returns the routine of this name. At the first call, `write` fills in its program.
  std::shared_ptr<const Routine> routine(const std::string& name, const std::function<void(Program&)>& write) const;

  /// Returns Runner::filling for a program with few slots.
  Filling filling(const Runner& runner, double products) const;

  /// Changes the form of each row. Rows in plain form may be shorter than the modulus, or not reduced.
  Rows convert(Runner& runner, const Rows& rows, Form from, Form to) const;

  /// Multiplies row i of `a` by row i of `b`.
  Rows multiply(Runner& runner, const Rows& a, const Rows& b) const;
  /// Result i is the product of the rows that pairs[2 * i] and pairs[2 * i + 1] name.
  Rows multiply_pairs(Runner& runner, const Rows& first, const Rows& second, const Indices& pairs) const;
  /// Gathers the rows that the indices name into one batch.
  Rows take(Runner& runner, const Rows& first, const Rows& second, const Indices& indices) const;
  Rows take(Runner& runner, const IndexedRows& from) const {
    return take(runner, from.first, from.second, from.places);
  }
  /// Result i is the product of the rows in set i, which is 1 for an empty set.
  IndexedRows products(Runner& runner, const Rows& first, const Rows& second, const IndexSets& sets) const;

  /// Joins every `count` indices into one result by Horner's rule. The last row of them is taken as it is, and each one
  /// before it to a power that is 2^shift times higher.
  Rows shifted_products(Runner& runner, const Rows& rows, const Indices& indices, std::size_t count,
                        std::size_t shift) const;

  /// Inverts each row by Montgomery's trick, at three products a row. Throws NoInverse.
  Rows invert(Runner& runner, const Rows& rows) const;

  /// Raises each row to a public exponent of 1 or more. The routine is cached under `name`, which must therefore
  /// identify the exponent.
  Rows raise(Runner& runner, const Rows& rows, Form from, Form to, const Natural& exponent,
             const std::string& name) const;

 private:
  /// A routine, or a place for it. Its mutex is held while it is made, so that other threads wait and do not make it
  /// too.
  struct CachedRoutine {
    std::mutex mutex;
    std::shared_ptr<const Routine> routine;
  };

  std::shared_ptr<const Routine> cached(const std::string& name, const std::function<Program()>& make) const;

  Runtime& runtime_;
  std::string name_;
  Modulus modulus_;
  modexp::Variant variant_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<CachedRoutine>> routines_;
};

}  // namespace yoke::modular
