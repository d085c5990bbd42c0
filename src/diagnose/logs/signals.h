#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jobgate::logs {

// These are Linux's numbers, wherever jobgate itself runs.
inline constexpr int kSigInt = 2;
inline constexpr int kSigAbort = 6;
inline constexpr int kSigKill = 9;
inline constexpr int kSigTerm = 15;

struct Signal {
  int number;
  std::string_view name;
  std::string_view description;  // A shell reports it in these words.
};

inline constexpr Signal kSignals[] = {
    {1, "SIGHUP", "Hangup"},
    {kSigInt, "SIGINT", "Interrupt"},
    {4, "SIGILL", "Illegal instruction"},
    {kSigAbort, "SIGABRT", "Aborted"},
    {7, "SIGBUS", "Bus error"},
    {8, "SIGFPE", "Floating point exception"},
    {kSigKill, "SIGKILL", "Killed"},
    {11, "SIGSEGV", "Segmentation fault"},
    {kSigTerm, "SIGTERM", "Terminated"},
};

// Returns a text such as "signal 9 (SIGKILL: Killed)".
std::string DescribeSignal(int number);

// A shell, and the container runtime, report a signal as 128 and its number. Returns 0 for any other code.
int SignalOfExitCode(int64_t code);

}  // namespace jobgate::logs
