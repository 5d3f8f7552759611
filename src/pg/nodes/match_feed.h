#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "pg/nodes/device_scan.h"
#include "pg/nodes/scan_context.h"
#include "pg/nodes/segment_queue.h"

namespace offload {

// The matches in one device's share of the segments, in heap order. Under `auto`, while the device
// is not ready or after it has failed, every visible row is a match to be rechecked.
class MatchFeed {
 public:
  // `device` is a position among the plan's.
  MatchFeed(const ScanContext& scan, uint8_t device, SegmentDeal deal, PageRun pages)
      : scan_(scan), device_(scan.plan.devices[device]), queue_(pages, deal, device) {}

  // The first group that has tuples left, or null at the end. The caller clears their bits.
  MatchGroup* front();
  // Returns the next group if it has later tuples of the same page. The front's last tuple, at
  // `offset`, has been taken.
  MatchGroup* next_on_page(OffsetNumber offset);
  [[nodiscard]] bool front_is_from_device() const { return from_device_; }

  // Evaluates the segments that are not finished once more, with the scan's present arguments.
  void redo();

  void close();

 private:
  bool refill();
  [[nodiscard]] bool tries_device_now() const;
  bool device_is_ready();
  void refill_from_device();
  PageRun claim_for_host();
  void refill_from_host();
  bool claim_up_to(size_t count);
  void close_device();
  void give_up_on_device(const DeviceError& error);

  const ScanContext& scan_;
  const PlannedDevice& device_;
  SegmentQueue queue_;
  std::unique_ptr<DeviceScan> device_scan_;

  bool exhausted_ = false;

  // The segments that are claimed and not finished. The first `delivered_` are in matches_, and the
  // first `submitted_` have gone to the device.
  std::deque<SegmentNumber> segments_;
  size_t delivered_ = 0;
  size_t submitted_ = 0;
  PageRun on_host_;            // the claimed pages that are to be evaluated without the device
  BlockNumber host_step_ = 1;  // the step doubles, since a reader may want only the first row
  BlockNumber pages_before_retry_ = 0;

  std::vector<MatchGroup> matches_;
  size_t next_match_ = 0;
  bool from_device_ = false;
  uint64_t dropped_ = 0;  // the rows that the device dropped in the delivered segments
};

}  // namespace offload
