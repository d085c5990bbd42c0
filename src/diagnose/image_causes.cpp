#include <re2/re2.h>

#include <utility>

#include "base/text.h"
#include "diagnose/authorship.h"
#include "diagnose/start_causes.h"
#include "diagnose/warnings.h"
#include "kube/names.h"

namespace jobgate::stuck {
namespace {

// The image's own name is in the error, and may hold any of the tokens.
std::string WithoutNames(std::string_view error, std::string_view image) {
  std::string rest;
  bool quoted = false;
  for (const std::string_view part : Split(error, '"')) {
    if (std::exchange(quoted, !quoted)) continue;
    for (const std::string_view word : Split(part, ' ')) {
      const bool is_name = word.find('/') != std::string_view::npos && word != "i/o";
      rest += is_name || (!image.empty() && word.starts_with(image)) ? ": " : fmt::format("{} ", word);
    }
  }
  return rest;
}

// Each server words a status in its own way, and only the number is HTTP's. Returns 0 if there is none.
int RegistryStatus(const std::string& error) {
  static const RE2 kStatus(R"((?:^| )([45]\d\d)(?: [A-Z(]|[ ,:]*$))");
  int status = 0;
  return RE2::PartialMatch(error, kStatus, &status) ? status : 0;
}

void ReadPullError(const std::string& error, Cause& cause) {
  const int status = RegistryStatus(error);
  cause.evidence = Basis::kMessage;
  if (status >= 500 || status == 429 || status == 408 || (status == 0 && Says(error, Sign::kRegistryIsDown))) {
    cause.rule = kRegistry;
    cause.fix = "wait, since the node keeps trying; if it lasts, ask the platform team about the registry";
    cause.outlook = Outlook::kWaiting;
  } else if (Says(error, Sign::kRegistryIsUnknown)) {
    cause.rule = kRegistry;
    cause.fix = "check the registry's name in the image, and that the nodes can reach and trust it";
  } else if (Says(error, Sign::kDiskIsFull)) {
    cause.fix = "use a smaller image, or ask the platform team for more disk on the nodes";
  } else if (status == 401 || status == 403 || Says(error, Sign::kPullIsDenied)) {
    cause.fix = "check the image's name, and give the pods an imagePullSecret that may read it";
  } else if (Says(error, Sign::kNoImageForPlatform)) {
    cause.fix = "build the image for the nodes' architecture, or select other nodes";
  } else if (status == 404 || Says(error, Sign::kNoSuchImage)) {
    cause.fix = "correct the image's name or tag, or push the image";
  } else {
    cause.fix = "check the image's name and tag, and that the nodes may pull it";
    cause.outlook = Outlook::kUnknown;
  }
}

}  // namespace

Cause ImageCause(const Evidence& evidence, const JobPod& pod, const JobPod::ContainerStatus& container,
                 std::string_view error) {
  const std::string_view image = (container.spec["image"] ? container.spec : container.status)["image"].text();
  const std::string_view reason = container.waiting()["reason"].text();
  const Field written = pod.WrittenContainer(container.name);
  Cause cause{
      .rule = kImage,
      .subject = std::string(image),
      .message = fmt::format("cannot pull the image {}: {}", Quote(image), Relay(error.empty() ? reason : error)),
      .field = written ? PathInManifest(written["image"]) : "",
      .explains = {"Failed", "BackOff", "InspectFailed", "ErrImageNeverPull"}};
  if (reason == "InvalidImageName") {
    cause.outlook = Outlook::kFinal;
    cause.fix = "correct the image's name";
    if (written["image"].text() == image && Authorship::Of(evidence).Wrote(written["image"])) cause.blame = Blame::kJob;
    if (written["image"] && written["image"].text() != image)
      cause.fix = fmt::format("the job has {} there, so ask the platform team what changed it", Show(written["image"]));
  } else if (reason == "ErrImageNeverPull") {
    cause.fix = "load the image onto the nodes, or change imagePullPolicy";
  } else if (reason == "SignatureValidationFailed") {
    cause.fix = "sign the image as the nodes' policy demands";
  } else if (reason == "RegistryUnavailable") {
    cause.rule = kRegistry;
    cause.fix = "wait, since the node keeps trying; if it lasts, ask the platform team about the registry";
    cause.outlook = Outlook::kWaiting;
  } else {
    ReadPullError(WithoutNames(error, image), cause);
  }
  cause.root = CauseRoot{.kind = "Image", .name = std::string(image), .message = cause.message};
  if (const std::optional<ImageReference> parsed = ParseImage(image); parsed && cause.rule == kRegistry)
    cause.root = CauseRoot{.kind = "Registry", .name = parsed->registry, .message = cause.message};
  const Field no_secret = pod.LatestEvent({"FailedToRetrieveImagePullSecret"});
  if (no_secret && cause.rule == kImage && cause.outlook != Outlook::kFinal)
    cause.message += fmt::format(" (the node also says {})", QuoteEvent(no_secret));
  return cause;
}

}  // namespace jobgate::stuck
