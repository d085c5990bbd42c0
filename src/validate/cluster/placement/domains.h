#pragma once

#include "validate/cluster/placement/gang.h"

namespace jobgate::fit {

// Counts how many pods the zones, racks or other domains of one view hold. Every count is an upper bound.
class DomainCounter {
 public:
  // `steps` grows with the work that is done.
  DomainCounter(std::span<const Candidate> candidates, int64_t& steps)
      : candidates_(candidates), index_(candidates.front().view.nodes), steps_(steps) {}

  // Tries the spreads and anti-affinities of each role, and those that roles share.
  std::optional<GangMisfit> FindTooUneven(const std::vector<Member>& members);
  std::optional<GangMisfit> FindNoRoomApart(const std::vector<Member>& members);
  // Returns how many of the members' pods the `count` largest domains hold.
  int64_t RoomInLargest(const std::vector<Member>& members, std::string_view topology, int64_t count);

 private:
  struct Seat {
    uint32_t node;
    int64_t pods;
  };
  // These are in place of a domain's number, for a node without the label and for one that may get any value.
  static constexpr int32_t kNoDomain = -1;
  static constexpr int32_t kUndecided = -2;
  using Domains = std::vector<int32_t>;  // They are by a node's number.
  struct Bound {
    const Spread* spread;
    const Domains* domains;
    int64_t most;  // This many pods may be in each domain.
    // The domains that the undecided nodes can be in, if that is known. One that no node is in yet is kUndecided.
    std::optional<std::vector<int32_t>> open;
  };

  const Domains& DomainsOf(std::string_view topology);
  std::optional<std::vector<int32_t>> DomainsOfPools(std::span<const Member> members, std::string_view topology);
  std::vector<Seat> SeatsOf(std::span<const Member> members);
  std::map<int32_t, int64_t> RoomByDomain(std::span<Seat> seats, const Domains& domains, std::span<const Bound> inner);
  int64_t Room(std::span<Seat> seats, std::span<const Bound> bounds);
  int64_t MostInADomain(const Bound& bound, const std::map<int32_t, int64_t>& room, std::span<const Member> members);
  std::vector<Bound> BoundsOf(std::span<const Member> members, std::span<Seat> seats);
  std::optional<GangMisfit> FindTooUnevenTogether(std::vector<Member> members);

  std::span<const Candidate> candidates_;
  const NodeIndex& index_;
  int64_t& steps_;
  std::map<std::string_view, Domains> domains_;
  std::map<const Spread*, std::pair<std::vector<int32_t>, bool>> counted_;  // With whether minDomains is met.
};

}  // namespace jobgate::fit
