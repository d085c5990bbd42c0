#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "validate/launch/shell.h"

namespace jobgate::launch {

enum class Program { kTorchrun, kAccelerate, kDeepSpeed, kMpirun };

// One of a launcher's settings, as a flag or a variable gives it.
struct Setting {
  std::string name;  // As written, such as "--nnodes". Empty if it is not given.
  Word value;

  bool given() const { return !name.empty(); }
  // The text is empty if the value comes from a variable.
  std::string_view text() const { return value.literal ? std::string_view(value.text) : std::string_view(); }
  std::optional<int64_t> number() const;
};

// A program that starts the processes of a distributed run, with those of its own flags that the rules read.
struct Launcher {
  Program program = Program::kTorchrun;
  std::string_view name;  // For a message.
  size_t item = 0;        // As in Word.
  // Every flag was read, so one that is not given has its default.
  bool complete = false;

  Setting nodes;      // A count, or for torchrun MIN:MAX.
  Setting processes;  // For each node.
  Setting total_processes;
  Setting rank;
  Setting address;
  Setting endpoint;  // HOST:PORT, which takes the place of `address`.
  Setting backend;
  Setting standalone;
  Setting hosts;  // A list or a file of its own.
  Setting on_cpu;
};

// Returns nothing unless `words`, which start with the program, run a launcher.
std::optional<Launcher> ReadLauncher(std::span<const Word> words);

// Returns what follows the last slash.
std::string_view ProgramName(std::string_view path);
bool IsPython(std::string_view program);

}  // namespace jobgate::launch
