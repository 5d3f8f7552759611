// The server's use of the ledger: its figures, its last error, and which kernels crash it.
#pragma once

#include "protocol/supervision.h"

namespace offload::journal {

// Accounts for what the last server was doing when it ended. Call it before anything else here.
void open(Ledger& ledger);
Ledger& ledger();

// Keeps an error that a backend will report.
void keep_error(const std::string& text);
// Keeps an error, and also writes it to PostgreSQL's log.
void note_error(const std::string& text);
// Fills in what the ledger has of the status, except the devices.
void describe(ServerStatus& status);
void reset_stats();

// Returns false if a launch has run for so long that its driver must be stuck.
bool beat();

// A program is set aside for an hour once it has been running at several crashes, or by this call.
void set_aside(uint64_t program);
bool is_set_aside(uint64_t program);

// Marks a program as running. If the server is to end for a device's failure, the mark stays.
class Running {
 public:
  explicit Running(uint64_t program);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

  void blame() { slot_ = nullptr; }

 private:
  Ledger::Launch* slot_ = nullptr;
};

}  // namespace offload::journal
