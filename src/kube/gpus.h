#pragma once

#include <compare>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/context.h"
#include "kube/devices.h"
#include "kube/pod.h"

// The one count of accelerators, of any maker and however a pod asks for them.
namespace jobgate {

// Holds a number of GPUs exactly, so that seven of the smallest MIG slices make one.
class Gpus {
 public:
  Gpus() = default;
  explicit Gpus(const Quantity& devices, int sevenths_each = 7) : sevenths_(devices * sevenths_each) {}
  explicit Gpus(int64_t devices, int sevenths_each = 7) : Gpus(Quantity(devices), sevenths_each) {}

  Gpus operator+(const Gpus& other) const { return Gpus(sevenths_ + other.sevenths_, 1); }
  Gpus operator*(int64_t factor) const { return Gpus(sevenths_ * factor, 1); }
  bool operator==(const Gpus& other) const { return sevenths_ == other.sevenths_; }
  std::strong_ordering operator<=>(const Gpus& other) const { return sevenths_ <=> other.sevenths_; }
  explicit operator bool() const { return sevenths_ != Quantity(); }

  // These two round up, so a number that is above a limit stays so.
  int64_t whole() const;
  Quantity quantity() const;
  // Returns the likes of "8", "0.5" or "3/7".
  std::string str() const;
  // Returns the likes of "1 GPU" or "2.5 GPUs".
  std::string Measured() const;

 private:
  Quantity sevenths_;
};

// One thing through which a pod gets accelerators.
struct GpuSource {
  enum class Way { kResource, kAnnotation, kTemplate, kClaim };
  struct Option {
    DeviceKind kind;
    Gpus gpus;
    int64_t devices = 0;
    bool all = false;  // It takes all that a node has, and `devices` is the most that this can be.
  };
  struct Request {
    std::string name;
    std::vector<Option> options;  // The pod gets one of these.
  };

  // Adds up the largest option of each request, of those that `counts` passes if it is given.
  Gpus Most(const std::function<bool(const Option&)>& counts = {}) const;
  bool Any(const std::function<bool(const Option&)>& test) const;
  // Every pod that names a claim gets the same devices, so a job counts them once.
  bool shared() const { return way == Way::kClaim; }
  // Returns the likes of `nvidia.com/mig-1g.5gb` or `the ResourceClaimTemplate "gpu8"`.
  std::string Describe() const;

  Way way = Way::kResource;
  std::string name;  // This is the name of the resource, the annotation, the template or the claim.
  Field field;
  std::string_view entry;  // Containers know a template or a claim by this name.
  std::vector<Request> requests;
  bool is_outdone = false;  // The pod gets either this or a source that is no smaller, so sums leave it out.
};

// Something that may give a pod accelerators, and that the count leaves out.
struct UncountedGpus {
  enum class Cause { kAbsent, kUnknownObject, kUnknownClass, kUnknownResource, kUnreadable };

  Cause cause;
  Field field;
  std::string subject;  // This is the likes of `the ResourceClaimTemplate "gpu8"`.
  std::string name;     // Only a resource has one.
};

struct PodGpus {
  // Returns what one pod can use, with the claims that it shares.
  Gpus total() const;

  std::vector<GpuSource> sources;
  std::vector<UncountedGpus> uncounted;
};

struct GpuOptions {
  const ContainerDefaults* defaults = nullptr;
  bool has_alternatives = false;  // The pod gets only one of its sources.
  Field pod_status;               // That of a stored pod names the claims that were made for it.
};

// Counts the most that a pod can get. `pod` is the pod or the template that `spec` was read from. The result points
// into it.
PodGpus CountGpus(const Field& pod, const PodSpec& spec, std::string_view namespace_name, const Context& context,
                  const GpuOptions& options = {});

// Says what a resource is, by the well-known names, those of the policies, and the class that serves it.
DeviceKind KindOfResource(std::string_view resource, const Context& context);

// Adds up the GPUs of several pods, with each claim that they share once.
class GpuSum {
 public:
  void Add(const PodGpus& pod, int64_t times = 1);
  const Gpus& total() const { return total_; }

 private:
  Gpus total_;
  std::set<std::string> claims_;
};

// Shows another Context with the names that the policies add. It borrows both.
class NamingContext : public ForwardingContext {
 public:
  // With null for `names`, it changes nothing.
  NamingContext(const Context& outer, const AcceleratorNames* names) : ForwardingContext(outer), names_(names) {}

  const AcceleratorNames* accelerator_names() const override {
    return names_ != nullptr ? names_ : ForwardingContext::accelerator_names();
  }

 private:
  const AcceleratorNames* names_;
};

}  // namespace jobgate
