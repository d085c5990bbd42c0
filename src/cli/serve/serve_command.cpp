#include <malloc.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/failure.h"
#include "base/log.h"
#include "cli/common/commands.h"
#include "cli/common/flags.h"
#include "webhook/service.h"

namespace jobgate {
namespace {

constexpr std::chrono::milliseconds kReloadInterval{500};
constexpr std::chrono::seconds kShortestLifetime{10};

struct ServeFlags {
  ServiceOptions service;
  std::string listen = "127.0.0.1:8443";
  std::string kubeconfig;
  bool in_cluster = false;
  std::string namespace_name;
  std::chrono::seconds shutdown_delay{5};
  std::chrono::seconds request_timeout = std::chrono::floor<std::chrono::seconds>(ServerLimits().request_timeout);
  std::string log_level = "info";
};

const std::map<std::string, LogLevel>& LogLevels() {
  static const std::map<std::string, LogLevel> levels{{"debug", LogLevel::kDebug},
                                                      {"info", LogLevel::kInfo},
                                                      {"warning", LogLevel::kWarning},
                                                      {"error", LogLevel::kError}};
  return levels;
}

void AddServerFlags(CLI::App& serve, ServeFlags& flags) {
  ServiceOptions& service = flags.service;
  serve.add_option("--listen", flags.listen, "Where to listen; :PORT means every address")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  serve.add_option("--policy", service.policy, "A policy file or folder, reloaded when it changes")->type_name("PATH");
  serve.add_flag("--observe", service.settings.observe,
                 "Only warn, log and count: refuse nothing, patch nothing, write to no job");
  AddControllerUserFlag(serve, service.settings);
  AddKubernetesVersionFlag(serve, service.settings.versions.kubernetes_minor);
  serve.add_option("--max-connections", service.server.limits.connections, "Answer 503 beyond this many connections")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N")
      ->capture_default_str();
  AddDurationFlag(serve, "--request-timeout", flags.request_timeout, std::chrono::seconds(1),
                  "How long a whole request may take");
  AddDurationFlag(serve, "--shutdown-delay", flags.shutdown_delay, {}, "How long to go on answering after SIGTERM");
  serve
      .add_option("--metrics-namespaces", service.metrics_namespaces,
                  "Label metrics by namespace, for this many namespaces at most")
      ->check(CLI::Range(0, 1000).description(""))
      ->type_name("N")
      ->capture_default_str();
  serve.add_option("--log-level", flags.log_level, "The lowest level that is logged")
      ->check(CLI::IsMember(LogLevels()))
      ->capture_default_str();
}

void AddServeClusterFlags(CLI::App& serve, ServeFlags& flags) {
  const std::string group = "Cluster (without a cluster, jobgate only answers reviews)";
  auto* kubeconfig = serve.add_option("--kubeconfig", flags.kubeconfig, "Watch the cluster that this file names");
  kubeconfig->type_name("FILE")->group(group);
  serve.add_flag("--in-cluster", flags.in_cluster, "Watch the cluster as this pod's ServiceAccount")
      ->excludes(kubeconfig)
      ->group(group);
  serve
      .add_option("--namespace", flags.namespace_name,
                  "The namespace of jobgate's Lease and Secret (default: the pod's or the context's)")
      ->type_name("NS")
      ->group(group);
  AddDurationFlag(serve, "--stuck-after", flags.service.controller.stuck_after, {},
                  "How long a job may fail to run before it is reported; 0 for never")
      ->group(group);
}

void AddCertificateFlags(CLI::App& serve, ServiceOptions& service) {
  const std::string group = "Certificates (without any, one is made in memory for loopback)";
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    return serve.add_option(name, value, help)->type_name(type)->group(group);
  };
  CertificatePaths& paths = service.certificates;
  auto* certificate = add("--tls-cert", paths.certificate, "FILE", "The serving certificate, reloaded when it changes");
  certificate->needs(add("--tls-key", paths.key, "FILE", "The serving certificate's private key")->needs(certificate));
  add("--client-ca", paths.client_authorities, "FILE",
      "Take reviews only from clients with a certificate from this CA");

  KeeperOptions& keeper = service.keeper;
  auto* secret = add("--tls-secret", keeper.secret, "NAME", "Keep and renew a CA and a certificate in this Secret");
  secret->excludes(certificate);
  add("--webhook-configuration", keeper.webhook_configuration, "NAME",
      "The webhook configurations whose caBundle to fill")
      ->capture_default_str()
      ->needs(secret);
  AddDurationFlag(serve, "--cert-lifetime", keeper.lifetimes.serving, kShortestLifetime,
                  "The lifetime of the serving certificate in --tls-secret")
      ->group(group)
      ->needs(secret);
  AddDurationFlag(serve, "--ca-lifetime", keeper.lifetimes.authority, kShortestLifetime,
                  "The lifetime of the CA in --tls-secret")
      ->group(group)
      ->needs(secret);
}

ServiceOptions ResolveServeFlags(const ServeFlags& flags) {
  ServiceOptions options = flags.service;
  const ListenAddress address = ParseListenAddress(flags.listen);
  options.server.host = address.host;
  options.server.port = address.port;
  options.server.limits.request_timeout = flags.request_timeout;
  if (flags.in_cluster) options.cluster = InClusterConfig();
  if (!flags.kubeconfig.empty()) options.cluster = LoadKubeconfig(flags.kubeconfig);
  if (options.cluster && !flags.namespace_name.empty()) options.cluster->namespace_name = flags.namespace_name;
  if (!options.cluster && !options.keeper.secret.empty()) {
    throw Failure("--tls-secret needs a cluster; add --in-cluster or --kubeconfig");
  }
  if (options.keeper.lifetimes.authority < options.keeper.lifetimes.serving) {
    throw Failure("the CA would expire before its certificates; raise --ca-lifetime or lower --cert-lifetime");
  }
  return options;
}

// The usual soft limit, 1024, is below the number of connections that are allowed.
void RaiseOpenFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Left alone, glibc learns from one large body to keep such blocks, in each thread's arena. Those of a 1 MB job are
// kept until the next reload, since fresh pages would be a third of its time.
// mimalloc and jemalloc are little faster, and take 30 to 75% more memory for large jobs.
void ReturnLargeBlocksToTheSystem() {
#ifdef __GLIBC__
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_ARENA_MAX, 4);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
}

// glibc returns only the end of its heap by itself, so one large object would leave its peak behind for good.
void ReturnFreePagesToTheSystem() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Reloads until one of `signals` comes, and returns it; or until the deadline, and returns 0.
int ReloadUntilSignal(Service& service, const sigset_t& signals, std::chrono::steady_clock::time_point deadline) {
  const timespec interval{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(kReloadInterval).count()};
  while (std::chrono::steady_clock::now() < deadline) {
    if (const int signal = sigtimedwait(&signals, nullptr, &interval); signal > 0) return signal;
    service.Reload();
    ReturnFreePagesToTheSystem();
  }
  return 0;
}

void RunServe(const ServeFlags& flags) {
  RaiseOpenFileLimit();
  ReturnLargeBlocksToTheSystem();
  ServiceOptions options = ResolveServeFlags(flags);
  // Blocked before any thread starts, so that only this one takes them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  const Logging logging(LogLevels().at(flags.log_level));
  {
    Service service(std::move(options));
    const int signal = ReloadUntilSignal(service, signals, std::chrono::steady_clock::time_point::max());
    // Calls keep coming until every API server has seen the pod go. Nobody waits for that at a terminal.
    const std::chrono::seconds delay = signal == SIGTERM ? flags.shutdown_delay : std::chrono::seconds(0);
    service.BeginShutdown();
    Log(LogLevel::kInfo, "shutting down", {{"delay", FormatDuration(delay)}});
    ReloadUntilSignal(service, signals, std::chrono::steady_clock::now() + delay);
  }
  Log(LogLevel::kInfo, "stopped");
}

}  // namespace

void AddServeCommand(CLI::App& app, int& exit_code) {
  const auto flags = std::make_shared<ServeFlags>();
  CLI::App& serve = *app.add_subcommand("serve", "Run the admission webhook and the controller");
  AddServerFlags(serve, *flags);
  AddServeClusterFlags(serve, *flags);
  AddCertificateFlags(serve, flags->service);
  serve.footer("Example:\n  jobgate serve --policy policy.yaml --kubeconfig ~/.kube/config");
  serve.callback([flags, &exit_code] {
    RunServe(*flags);
    exit_code = kExitOk;
  });
}

}  // namespace jobgate
