#include "host/compile/compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "host/host_kernel.h"

namespace execplace::host {
namespace {

// $CXX may hold several words, as in `ccache g++`.
std::vector<std::string> compilerCommand() {
  const char* configured = std::getenv("CXX");
  const std::string_view text = configured ? configured : "";
  std::vector<std::string> words;
  for (size_t at = text.find_first_not_of(" \t"); at != text.npos; at = text.find_first_not_of(" \t", at)) {
    at += words.emplace_back(text.substr(at, text.find_first_of(" \t", at) - at)).size();
  }
  if (words.empty()) words.emplace_back("c++");
  return words;
}

// We read the log, so it must be in English, and NVRTC takes no include paths from the environment.
std::vector<std::string> compilerEnvironment(const BuildFolder& folder) {
  constexpr std::array kReplaced{"LC_ALL=", "TMPDIR=", "CPATH=", "CPLUS_INCLUDE_PATH="};
  std::vector<std::string> variables{"LC_ALL=C", "TMPDIR=" + folder.path()};
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::none_of(kReplaced, [&](const char* name) { return variable.starts_with(name); })) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

std::vector<char*> nullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Gives the child none of this process's descriptors, ignored signals (Node.js ignores SIGPIPE) or masks.
struct SpawnSettings {
  explicit SpawnSettings(const std::string& logPath) {
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, logPath.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~SpawnSettings() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;

  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
};

}  // namespace

CompilerRun runCompiler(const BuildFolder& folder, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = compilerCommand();
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::vector<std::string> environment = compilerEnvironment(folder);
  const std::string logPath = folder.path("log");
  const SpawnSettings settings(logPath);
  const auto unusable = [&](const std::string& cause) {
    return Unsupported("running a kernel on the CPU needs a C++ compiler, but `" + command[0] +
                       "` failed: " + cause + ". Install g++ or clang++, or set CXX to one.");
  };

  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &settings.files, &settings.attributes,
                                 nullTerminated(command).data(), nullTerminated(environment).data());
  if (error != 0) throw unusable(std::generic_category().message(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno == EINTR) continue;
    // A process that ignores SIGCHLD gets no status. Warnings are off, so only a failure leaves a log.
    std::string log = folder.read("log");
    return {log.empty(), std::move(log)};
  }
  if (WIFSIGNALED(status)) throw unusable("it was ended by signal " + std::to_string(WTERMSIG(status)));
  CompilerRun run{WEXITSTATUS(status) == 0, folder.read("log")};
  if (!run.succeeded && run.log.empty()) {
    throw unusable("it exited with status " + std::to_string(WEXITSTATUS(status)));
  }
  return run;
}

std::string compilerIdentity(const BuildFolder& folder, const std::vector<std::string>& flags) {
  // With -### the compiler runs nothing. It prints its version and its commands, in which the paths of its
  // programs and the features of this CPU are spelled out.
  std::vector<std::string> arguments{"-###", "-S", "-x", "c++", "/dev/null", "-o", "/dev/null"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  const std::string log = runCompiler(folder, arguments).log;
  std::string identity = log;
  // A command's line starts with a space, and Clang quotes the program.
  for (size_t at = log.find("\n "); at != log.npos; at = log.find("\n ", at + 1)) {
    const size_t start = std::min(log.find_first_not_of("\n \"", at), log.size());
    identity += stampOf(log.substr(start, log.find_first_of("\n \"", start) - start));
  }
  return identity;
}

}  // namespace execplace::host
