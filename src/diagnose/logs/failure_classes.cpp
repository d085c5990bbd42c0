#include "diagnose/logs/failure_classes.h"
#include "diagnose/logs/pattern.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace jobgate::logs {
namespace {

// The tests' logs are of PyTorch 2.10 with Gloo, JAX 0.10 and Open MPI 5.0. The tokens of CUDA, NCCL, Ray and the
// Hugging Face Hub are from public bug reports. A token that stops matching leaves the error quoted, with no class.
constexpr FailureClass kClasses[] = {
    {.rule = {.id = kNodeFault,
              .why = "A GPU, a link or the driver of the failed pod's node is broken. Its log says so, or a health "
                     "agent's condition, taint or label on the node does.",
              .example = "RuntimeError: CUDA error: uncorrectable ECC error encountered",
              .fix = "Have the node drained and checked, and run the job again on others."},
     .fault = Fault::kNode,
     .tokens = "uncorrectable (ECC|NVLink)|ECC_UNCORRECTABLE|NVLINK_UNCORRECTABLE|fallen off the bus|GPU is lost|"
               "(Error 802|cuda).*system not yet initialized|CUDA_ERROR_SYSTEM_NOT_READY|Failed to initialize NVML|"
               "Invalid access of peer GPU memory over nvlink",
     .in_pod = "affinity.nodeAffinity"},
    {.rule = {.id = "stuck/gpu-memory",
              .why = "A process asked for more memory than its GPU had free.",
              .example = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.",
              .fix = "Use a smaller batch, checkpoint the activations, shard the model, or ask for larger GPUs."},
     .tokens = "(CUDA|HIP|XPU)( error:)? out of memory|Cuda failure (\\d+ )?'out of memory'|CUDA_ERROR_OUT_OF_MEMORY|"
               "CUBLAS_STATUS_ALLOC_FAILED|RESOURCE_EXHAUSTED: .*(to allocate|allocating device|memory space)|OOM when "
               "allocating tensor"},
    {.rule = {.id = "stuck/shared-memory",
              .why = "/dev/shm is full. A container gets 64 MiB of it, and data loaders and NCCL need far more.",
              .example = "RuntimeError: DataLoader worker (pid 14) is killed by signal: Bus error.",
              .fix = "Mount an emptyDir with `medium: Memory` at /dev/shm, or raise its sizeLimit."},
     .tokens = "\\bBus error|(unable to allocate|insufficient|out of|creating|attaching to) shared memory|"
               "failed to extend /dev/shm|/dev/shm.*No space left|No space left.*/dev/shm|"
               "unable to (write to|resize) file </torch_",
     .in_pod = "volumes"},
    {.rule = {.id = "stuck/locked-memory",
              .why = "InfiniBand could not pin memory, since the container may lock too little of it.",
              .example = "NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory",
              .fix = "Add the capability IPC_LOCK, or have the runtime's memlock limit raised."},
     .tokens = "ibv_(reg_mr|create_cq|create_qp).*Cannot allocate memory",
     .in_container = "securityContext.capabilities"},
    {.rule = {.id = kHostMemory,
              .why = "A process could not get memory, or was killed by SIGKILL, which mostly comes from the kernel "
                     "when memory runs out. Kubernetes does not always mark such a container OOMKilled.",
              .example = "RuntimeError: DataLoader worker (pid 14) is killed by signal: Killed.",
              .fix = "It probably ran out of memory: raise the container's memory, or use less, as with fewer data "
                     "loader workers."},
     .fault = Fault::kUnclear,
     .tokens = "SIGKILL|killed by signal: Killed|\\b(Array)?MemoryError\\b|_ArrayMemoryError|std::bad_alloc|"
               "(can't|Cannot) allocate memory|running low on memory|Out of memory allocating \\d+ bytes",
     .in_container = "resources.limits.memory"},
    {.rule = {.id = "stuck/disk-full",
              .why = "A volume, or the container's own disk, is full. torch.save reports that as a stream's error.",
              .example = "OSError: [Errno 28] No space left on device",
              .fix = "Write to a larger volume, or keep fewer checkpoints."},
     .tokens = "No space left on device|Disk quota exceeded|PytorchStreamWriter failed writing|iostream error|"
               "unexpected pos \\d+ vs",
     .in_container = "volumeMounts"},
    {.rule = {.id = "stuck/gated-model",
              .why = "The Hugging Face Hub refused a download, for want of a token or of an accepted licence.",
              .example = "huggingface_hub.errors.GatedRepoError: 401 Client Error.",
              .fix = "Accept the model's licence, and set HF_TOKEN from a Secret."},
     .tokens = "GatedRepoError|gated repo|40[13] Client Error.*huggingface|(HfHubHTTP|RepositoryNotFound)Error: 40[13]",
     .in_container = "env"},
    {.rule = {.id = "stuck/old-driver",
              .why = "The image's CUDA is newer than the node's driver supports.",
              .example = "RuntimeError: The NVIDIA driver on your system is too old (found version 11040).",
              .fix = "Use an image with an older CUDA, or nodes with a newer driver."},
     .fault = Fault::kImage,
     .tokens = "driver on your system is too old|driver version is insufficient|unsatisfied condition: cuda|"
               "PTX was compiled with an unsupported toolchain",
     .in_container = "image"},
    {.rule = {.id = "stuck/gpu-architecture",
              .why = "The image has no code for this model of GPU.",
              .example = "RuntimeError: CUDA error: no kernel image is available for execution on the device",
              .fix = "Use an image that was built for this GPU, or select nodes with another."},
     .fault = Fault::kImage,
     .tokens = "no kernel image is available",
     .in_container = "image"},
    {.rule = {.id = "stuck/no-gpu",
              .why = "The program needs a GPU, and its container sees none.",
              .example = "RuntimeError: Found no NVIDIA driver on your system.",
              .fix = "Ask for a GPU in the container's limits, and set runtimeClassName if the cluster needs it."},
     .fault = Fault::kUnclear,
     .tokens = "Found no NVIDIA driver|No CUDA GPUs are available|no CUDA-capable device|no GPUs found|"
               "libcuda\\.so[.0-9]*: cannot open",
     .in_container = "resources.limits"},
    {.rule = {.id = "stuck/processes-per-gpu",
              .why = "A pod starts more processes than it has GPUs, or two of them choose the same one.",
              .example = "RuntimeError: CUDA error: invalid device ordinal",
              .fix = "Start one process for each GPU, and choose its device by LOCAL_RANK."},
     .tokens = "invalid device ordinal|Duplicate GPU detected|Multiple Ranks are using the same GPU",
     .in_container = "resources.limits"},
    {.rule = {.id = "stuck/device-assert",
              .why = "An assertion failed on the GPU, mostly for a token or a label that is out of range.",
              .example = "RuntimeError: CUDA error: device-side assert triggered",
              .fix = "Check the indexes against the sizes of the embeddings and of the output; CUDA_LAUNCH_BLOCKING=1 "
                     "shows the true line."},
     .tokens = "device-side assert triggered"},
    {.rule = {.id = "stuck/illegal-access",
              .why = "A kernel touched memory that is not its own. That is mostly a bug, and sometimes a broken GPU.",
              .example = "RuntimeError: CUDA error: an illegal memory access was encountered",
              .fix = "Run it again with CUDA_LAUNCH_BLOCKING=1, and suspect the node only if the error stays with it."},
     .fault = Fault::kUnclear,
     .tokens = "illegal memory access|CUDA_ERROR_ILLEGAL_ADDRESS|unspecified launch failure"},
    {.rule = {.id = "stuck/native-crash",
              .why = "Native code crashed: an extension, a library, or code that was built for another processor.",
              .example = "Fatal Python error: Segmentation fault",
              .fix = "Run it again with PYTHONFAULTHANDLER=1 to see where, and check that the extensions were built "
                     "for this image."},
     .fault = Fault::kUnclear,
     .tokens = "SIG(SEGV|ILL|FPE)|Segmentation fault|Illegal instruction|double free|free\\(\\): invalid|"
               "corrupted (size|top|double-linked)"},
    {.rule = {.id = "stuck/unused-parameters",
              .why = "DistributedDataParallel waited for the gradient of a parameter that took no part in the loss.",
              .example = "RuntimeError: Expected to have finished reduction in the prior iteration",
              .fix = "Freeze or remove the unused parameters, or pass find_unused_parameters=True."},
     .tokens = "Expected to have finished reduction"},
    {.rule = {.id = "stuck/collective-mismatch",
              .why = "The ranks called different collectives, or passed tensors of different sizes. The rank that "
                     "noticed need not be the one that differs.",
              .example = "RuntimeError: Detected mismatch between collectives on ranks.",
              .fix = "Make every rank call the same collectives with the same shapes; TORCH_DISTRIBUTED_DEBUG=DETAIL "
                     "shows where they part."},
     .tokens = "op\\.preamble\\.length <= op\\.nbytes|mismatch between collectives|DDP expects same model"},
    {.rule = {.id = "stuck/port-in-use",
              .why = "Another process has the port of the rendezvous, as when pods share the host's network.",
              .example = "DistNetworkError: The server socket has failed to listen on any local network address.",
              .fix = "Use another port, and start only one launcher in each pod."},
     .tokens = "failed to listen on any local network address|address already in use|EADDRINUSE",
     .in_container = "command"},
    {.rule = {.id = "stuck/mpi-slots",
              .why = "mpirun was asked for more processes than its hosts have slots.",
              .example = "There are not enough slots available in the system to satisfy the 8 slots",
              .fix = "Make -np the number of workers times slotsPerWorker."},
     .tokens = "not enough slots available",
     .in_container = "command"},
    {.rule = {.id = "stuck/mpi-ssh",
              .why = "mpirun could not log in to a worker, or start its daemon there.",
              .example = "ssh: Could not resolve hostname asr-worker-0: Name or service not known",
              .fix = "Check that the workers run sshd, on the port and with the keys that the launcher uses; if they "
                     "only started late, have the launcher wait for them."},
     .fault = Fault::kUnclear,
     .tokens = "ssh: (Could not resolve hostname|connect to host)|Permission denied \\(publickey|"
               "Host key verification failed|unable to reliably start|daemon failed to report back|"
               "(orted|prted): (command )?not found"},
    {.rule = {.id = "stuck/missing-module",
              .why = "The image lacks a Python module or a library, or has another version of it.",
              .example = "ModuleNotFoundError: No module named 'transformers'",
              .fix = "Install it in the image, or correct PYTHONPATH."},
     .fault = Fault::kImage,
     .tokens = "No module named|cannot import name \\S+ from '|cannot open shared object file|undefined symbol:",
     .in_container = "image"},
    {.rule = {.id = "stuck/missing-program",
              .why = "The command names a program or a script that is not in the container.",
              .example = "python: can't open file '/workspace/train.py': [Errno 2] No such file or directory",
              .fix = "Correct the command or workingDir, or put the file in the image."},
     .tokens = "can't open file|command not found|sh: .*: not found$|executable file not found|"
               "exec: .*no such file|unable to (find|launch) the specified (executable|application)",
     .in_container = "command"},
    {.rule = {.id = "stuck/missing-file",
              .why = "The program opened a file that is not there.",
              .example = "FileNotFoundError: [Errno 2] No such file or directory: '/data/train.jsonl'",
              .fix = "Correct the path, or mount the volume that has it."},
     .tokens = "FileNotFoundError|No such file or directory",
     .in_container = "volumeMounts"},
    {.rule = {.id = "stuck/file-permission",
              .why = "The container's user may not read or write a file.",
              .example = "PermissionError: [Errno 13] Permission denied: '/.cache'",
              .fix = "Write to a volume that the user may write, set HOME to one, or set fsGroup."},
     .tokens = "\\[Errno 13\\]|: Permission denied|Read-only file system",
     .in_pod = "securityContext"},
    {.rule = {.id = kRendezvous,
              .why = "The pods never all met, and none shows an error of its own.",
              .example = "torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError",
              .fix = "Check that the number of nodes is the number of pods, and that every pod can resolve and reach "
                     "the address and port of the rendezvous."},
     .fault = Fault::kUnclear,
     .in_container = "command"},
    {.rule = {.id = kSilentRank,
              .why = "The other pods waited for a peer, or lost it, and this pod shows no error: it hangs, left "
                     "early, never started or is gone.",
              .example = "RuntimeError: Timed out waiting 1800000ms for recv operation to complete",
              .fix = "Find out what that pod was doing; every rank must join, and call the same collectives."},
     .fault = Fault::kUnclear},
    {.rule = {.id = kLostPeer,
              .why = "The logs that were read only blame a peer, and do not settle which pod failed first.",
              .example = "Watchdog caught collective operation timeout",
              .fix = "Check the network between the nodes, and run it again with NCCL_DEBUG=INFO and "
                     "TORCH_DISTRIBUTED_DEBUG=DETAIL."},
     .fault = Fault::kUnclear},
};

struct SymptomTokens {
  Symptom symptom;
  std::string_view tokens;
};

// A lost connection is a symptom only with a sign that it led to a peer: a download can be reset too.
constexpr SymptomTokens kSymptoms[] = {
    {Symptom::kCannotConnect,
     "client socket has (timed out|failed)|TCP client failed to connect|"
     "network addresses of .* cannot be retrieved"},
    {Symptom::kAwaitsPeers,
     "RendezvousTimeoutError|waiting for clients|Timed out initializing process group|"
     "wait timeout after|CoordinationService/RegisterTask"},
    {Symptom::kTold,
     "Rendezvous(Connection|Closed|State|GracefulExit)Error|dump signal|"
     "JAX distributed service detected fatal errors|Polled an error from coordination service|"
     "(Shutdown barrier|coordination service) .*(failed|error)|Barrier (timed out|failed)|"
     "heartbeat timeout|stopped sending heartbeats"},
    {Symptom::kTimedOut,
     "Watchdog caught collective operation timeout|Timed out waiting \\d+ms|Socket Timeout|"
     "failed to pass monitoredBarrier|(gloo|nccl|c10d|Dist\\w+Error).*(timed out|timeout)\\b[^=_(]|"
     "DEADLINE_EXCEEDED.*(GetKeyValue|barrier)|watchdog got stuck"},
    {Symptom::kPeerClosed,
     "remote process exit|ncclRemoteError|Connection closed by (remote )?peer|failed to recv, got 0 bytes|"
     "(gloo|nccl|c10d|Dist\\w+Error|ncclSystemError|socket(Start|Progress)).*(Connection (reset|refused|closed)|"
     "Broken pipe|Socket (unexpectedly )?closed)|RuntimeError: (Connection reset by peer|Broken pipe)$|"
     "connectFullMesh failed|Application timeout caused pair closure|Got completion from peer|"
     "NCCL communicator was aborted|ActorDiedError|RayActorError|peer process has unexpectedly disconnected|"
     "lost communication with a remote daemon|Connection to \\S+ closed by remote host|"
     "An error occurred in Socket closed|MPI_ERR_PROC_FAILED"},
};

// Tries the `tokens` of all rows of a table in one pass over a line.
template <typename Row>
class TokenMatcher {
 public:
  explicit TokenMatcher(std::span<const Row> rows) : set_(Options(), RE2::UNANCHORED) {
    for (const Row& row : rows) {
      if (row.tokens.empty()) continue;
      if (set_.Add({row.tokens.data(), row.tokens.size()}, nullptr) < 0) throw std::logic_error("bad tokens");
      rows_.push_back(&row);
    }
    if (!set_.Compile()) throw std::logic_error("too many tokens");
  }

  // Returns null if no row matches.
  const Row* FirstMatch(std::string_view line) const {
    std::vector<int> matches;
    if (!set_.Match({line.data(), line.size()}, &matches)) return nullptr;
    return rows_[static_cast<size_t>(std::ranges::min(matches))];
  }

 private:
  static RE2::Options Options() {
    RE2::Options options(RE2::Latin1);
    options.set_case_sensitive(false);
    return options;
  }

  RE2::Set set_;
  std::vector<const Row*> rows_;
};

}  // namespace

std::span<const FailureClass> FailureClasses() { return kClasses; }

const FailureClass& ClassCalled(std::string_view id) {
  return *std::ranges::find(kClasses, id, [](const FailureClass& one) { return one.rule.id; });
}

const FailureClass* ClassOfLine(std::string_view line) {
  static const TokenMatcher<FailureClass> kMatcher(kClasses);
  const FailureClass* found = kMatcher.FirstMatch(line);
  return found == nullptr || IsAdvice(line) ? nullptr : found;
}

bool IsAdvice(std::string_view line) {
  static const Pattern kAdvice(
      R"((?i)^\s*((hint|tip|note)\b|if you|for debugging|compile with|search for|possible|CUDA kernel errors might|\* ))");
  return kAdvice.In(line);
}

std::optional<Symptom> SymptomOfLine(std::string_view line) {
  static const TokenMatcher<SymptomTokens> kMatcher(kSymptoms);
  const SymptomTokens* found = kMatcher.FirstMatch(line);
  return found == nullptr ? std::nullopt : std::optional(found->symptom);
}

}  // namespace jobgate::logs
