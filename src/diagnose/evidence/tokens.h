#pragma once

#include <span>
#include <string_view>

// The one table through which other programs' messages are read. Their words change between releases, so a cause that
// rests on a token has Basis::kMessage, and a message in which no token is found must lead to Outlook::kUnknown.
namespace jobgate::stuck {

// What a message may tell. Several tokens may tell the same.
enum class Sign {
  // Of a pod that has no node.
  kPreemptionFollows,
  kNodesInUse,
  kVolumesInUse,
  kDevicesInUse,
  kClaimNameFollows,
  kClaimIsMissing,
  kKarpenterGaveUp,
  kPoolAtLimit,
  kPoolBacksOff,
  kOutOfStock,
  kCloudRefuses,
  kGroupDoesNotFit,
  kNoPoolFits,

  // Of a queue.
  kOfLocalQueue,
  kQueueAbsent,
  kQueueInactive,
  kQueueRefusesNamespace,
  kQueueRefusesResources,
  kQueueLacksResource,
  kQuotaIsUsed,
  kAboveQueueCapacity,  // A busy queue may say so of a job that it admits when idle.
  kNoRoomInTopology,    // It is the same for domains that are too small and for those that are busy.
  kAwaitsPreemption,
  kPreemptorFollows,

  // Of a container or a pod that has ended.
  kExitedPodFollows,
  kExitCodeFollows,
  kPastDeadline,

  // Of a pod that is starting.
  kPullErrorFollows,
  kFailedImageFollows,
  kNoSuchImage,
  kNoImageForPlatform,
  kPullIsDenied,
  kRegistryIsDown,
  kRegistryIsUnknown,
  kDiskIsFull,
  kSecretFollows,
  kConfigMapFollows,
  kNameNotFound,
  kMissingKeyFollows,
  kSecretOfKeyFollows,
  kConfigMapOfKeyFollows,
  kImageRunsAsRoot,
  kContainerIsMisconfigured,
  kNodeIsSlow,
  kVolumeFollows,
  kSumsUpVolumes,
  kAttachedElsewhere,
  kVolumeIsInUse,
  kDriverIsNotRegistered,
  kDevicesAreUnhealthy,
  kRuntimeLacksDevice,
  kNoAddressLeft,
  kNoSuchRuntime,
  kEvictionIsCancelled,
  kRepeatsPodStatus,

  // Of a refusal by the API server.
  kLostRace,
  kNameIsTaken,
  kForbidden,
  kInvalid,
  kDeniedByWebhook,
  kWebhookIsDown,
  kLacksRight,
  kViolatesPodSecurity,
  kQuotaFollows,
  kQuotaRequestFollows,
  kQuotaLimitFollows,
  kQuotaIsUncounted,
  kServiceAccountFollows,
  kPriorityClassFollows,
  kRuntimeClassFollows,
  kFollowerIsHeld,
};

// How a token is known.
enum class Known {
  kFromRun,     // Its writer was run, and wrote it.
  kFromSource,  // It was read in its writer's source.
};

struct Token {
  Sign sign;
  std::string_view text;  // As short as will tell it apart. Case counts.
  std::string_view writer;
  std::string_view versions;  // Those in which it was seen.
  Known known;
};

std::span<const Token> Tokens();

// Says whether `message` holds a token of this sign.
bool Says(std::string_view message, Sign sign);
// Returns what comes before the first such token, or the whole message if there is none.
std::string_view SaidBefore(std::string_view message, Sign sign);
// Returns what follows the first such token, up to `end` or the end of the message; empty if there is none.
std::string_view SaidAfter(std::string_view message, Sign sign, std::string_view end);

}  // namespace jobgate::stuck
