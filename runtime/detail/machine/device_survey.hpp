// Finds the machine's devices, and remembers them, since asking the drivers takes longer than a small job does.
#pragma once

#include <filesystem>

#include "yoke/runtime/detail/machine/selection.hpp"

namespace yoke::detail {

/// The devices as their drivers describe them, and the cache's record of that. A record serves one host and user, until
/// the next boot or for a day, and only with the same drivers, device files and variables. The job's allocation is
/// never part of it.
class DeviceSurvey {
 public:
  /// Make it before changing any variable that a driver reads.
  DeviceSurvey();

  /// Adds every device to the machine, and renews the record. This loads OpenCL's drivers and starts CUDA.
  void ask_drivers(Machine& machine);

  /// Does the same from the record, and returns true, if there is one and the selection then needs no OpenCL device. It
  /// still asks CUDA, unless the caller `checks_later` with cuda_has_changed() before it opens a card.
  bool recall(Machine& machine, const Selection& selection, bool checks_later);

  /// Asks CUDA. Returns true, and drops the record, unless its devices are those that the machine was given. This and
  /// the next two calls may be made from any thread.
  bool cuda_has_changed() const;

  /// Returns the time that opening a card has taken here, with CUDA's start, or nothing if that is not known.
  std::optional<double> opening_seconds() const;
  /// Remembers that time, unless this process had started CUDA before.
  void keep_opening_seconds(double seconds) const;

 private:
  std::filesystem::path path_;
  std::string identity_;  // what must be the same for the record at that path to hold
  std::string cuda_;      // the CUDA devices that the machine was given, as the record has them
  bool is_first_to_start_cuda_ = false;
};

/// In a Slurm job, has CUDA number the cards as Slurm does whenever it starts. It sets CUDA_DEVICE_ORDER for good, if
/// that is not set, since the thread that opens a card must not change the environment.
void keep_slurm_device_order();

}  // namespace yoke::detail
