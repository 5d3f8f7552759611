#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace offload {

namespace sqlstate {
inline constexpr const char* kConnectionFailure = "08006";
inline constexpr const char* kProtocolViolation = "08P01";
inline constexpr const char* kFeatureNotSupported = "0A000";
inline constexpr const char* kInvalidParameterValue = "22023";
inline constexpr const char* kUndefinedColumn = "42703";
inline constexpr const char* kUndefinedObject = "42704";
inline constexpr const char* kWrongObjectType = "42809";
inline constexpr const char* kInsufficientResources = "53000";
inline constexpr const char* kOutOfMemory = "53200";
inline constexpr const char* kConfigurationLimitExceeded = "53400";
inline constexpr const char* kProgramLimitExceeded = "54000";
inline constexpr const char* kQueryCanceled = "57014";
inline constexpr const char* kObjectNotInPrerequisiteState = "55000";
inline constexpr const char* kSystemError = "58000";
inline constexpr const char* kInternalError = "XX000";
}  // namespace sqlstate

// An error for the user, worded as PostgreSQL words its own.
struct Report {
  std::string code;
  std::string message;
  std::string detail;
  std::string hint;
};

class Error : public std::runtime_error {
 public:
  explicit Error(Report report) : std::runtime_error(report.message), report_(std::move(report)) {}
  [[nodiscard]] const Report& report() const { return report_; }

 private:
  Report report_;
};

inline constexpr const char* kFallbackHint =
    "With pg_offload.device = auto, the query would go on without the device.";

// The device side failed. Nothing is wrong with the query, which can go on without the device.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace offload
