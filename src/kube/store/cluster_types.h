#pragma once

#include <span>
#include <string_view>

#include "kube/claims.h"
#include "kube/store/stored_type.h"
#include "kube/versions.h"

namespace jobgate {

inline constexpr std::string_view kNamespaces = "namespaces";
inline constexpr std::string_view kNodes = "nodes";
inline constexpr std::string_view kLimitRanges = "limitranges";
inline constexpr std::string_view kResourceQuotas = "resourcequotas";
inline constexpr std::string_view kServiceAccounts = "serviceaccounts";
inline constexpr std::string_view kVolumeClaims = "persistentvolumeclaims";
inline constexpr std::string_view kVolumes = "persistentvolumes";
inline constexpr std::string_view kStorageClasses = "storageclasses.storage.k8s.io";
inline constexpr std::string_view kNodePools = "nodepools.karpenter.sh";
inline constexpr std::string_view kPriorityClasses = "priorityclasses.scheduling.k8s.io";
inline constexpr std::string_view kRuntimeClasses = "runtimeclasses.node.k8s.io";
inline constexpr std::string_view kSecrets = "secrets";
inline constexpr std::string_view kConfigMaps = "configmaps";

// Either makes a StorageClass the default.
inline constexpr std::string_view kDefaultClassAnnotations[] = {"storageclass.kubernetes.io/is-default-class",
                                                                "storageclass.beta.kubernetes.io/is-default-class"};
// It names a claim's class in place of storageClassName.
inline constexpr std::string_view kOldClassAnnotation = "volume.beta.kubernetes.io/storage-class";

Document TrimToSpec(const Cell& object);

// What says whether a job of any kind can run in a cluster. The server watches these, and a snapshot holds them.
// Of a resource's versions the newest is first.
std::span<const StoredType> ClusterTypes();

// Secrets and ConfigMaps, of which only the names are kept. They are never listed or watched.
std::span<const StoredType> NamedOnlyTypes();

// A store holds these one by one, as they are asked for or met. They are never listed, so what it lacks is unknown.

inline constexpr StoredType kStoredVersion{kVersionType};
inline constexpr StoredType kStoredCrd{kCrdType, KeepCrdFieldNames};

}  // namespace jobgate
