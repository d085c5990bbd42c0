#include "kube/client/watched_view.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/failure.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"

namespace jobgate {
namespace {

// Each watch takes a connection and a thread.
constexpr int64_t kMostNamedWatches = 4;  // For one resource.
constexpr size_t kUsualWatches = 32;
constexpr std::chrono::seconds kIdleWatchLife{30};
constexpr std::chrono::seconds kRereadGap{30};
constexpr std::chrono::minutes kRefusalLife{5};
// An API server that has just started refuses for a moment what it has not loaded the roles or the CRD for.
constexpr std::chrono::seconds kTimeToLoadRoles{30};
constexpr std::string_view kByName = "metadata.name=";

bool IsRefusal(const Response& response) {
  return response.status == 400 || response.status == 403 || response.status == 404;
}

std::string FieldsFor(const StoredType& type, std::string_view name) {
  return name.empty() ? std::string(type.field_selector) : fmt::format("{}{}", kByName, name);
}

bool HasOnlyNames(std::string_view resource) {
  return std::ranges::count(NamedOnlyTypes(), resource, &StoredType::plural) > 0;
}

}  // namespace

// One list and its watch. Its thread only notes what it sees, so that the store stands still while it is read.
class WatchedView::Feed : private Mirror {
 public:
  Feed(const WatchedView& view, const StoredType& type, Selection selection)
      : view_(&view), type_(type), resource_(type.resource()), selection_(std::move(selection)) {
    thread_ = std::jthread([this] {
      ListAndWatch(*view_->client_, selection_, *this, stop_.get_token());
      if (!has_given_up_) Note([this] { failure_ = failure_.value_or(Response{.error = "stopped"}); });
    });
    std::unique_lock lock(view_->mutex_);
    view_->changed_.wait(lock, [this] { return has_listed_ || failure_; });
    lock.unlock();
    Advance();
  }
  ~Feed() override { Stop(); }

  void Stop() { stop_.request_stop(); }

  bool Advance() {
    std::unique_lock lock(view_->mutex_);
    const bool has_changed = listed_ || !changes_.empty();
    std::unique_ptr<Store> listed = std::move(listed_);
    const auto changes = std::exchange(changes_, {});
    trouble = failure_;
    is_refused = !has_listed_ && failure_ && IsRefusal(*failure_);
    ends = ends_;
    lock.unlock();

    if (listed) store = std::move(listed);
    for (const auto& [name, change] : changes) {
      if (change.is_removal) {
        store->Remove({resource_, name.first, name.second});
        removed = change.object;
      } else {
        store->Put(resource_, change.object);
      }
    }
    // The API server checks rights before it looks for the resource.
    if (is_refused && trouble && trouble->status == 403) {
      if (!is_served_) is_served_ = MayBeServed(*view_->client_, type_);
      if (is_served_ == false) trouble->status = 404;
    }
    return has_changed;
  }

  int refusal() const { return is_refused && trouble ? trouble->status : 0; }

  // These are as of the latest Advance.
  std::unique_ptr<Store> store = std::make_unique<Store>();
  std::shared_ptr<const StoredObject> removed;  // The latest.
  std::optional<Response> trouble;
  bool is_refused = false;
  Clock::time_point ends = Clock::time_point::max();  // Another takes its place then.
  Clock::time_point asked = Clock::now();

 private:
  struct Change {
    std::shared_ptr<const StoredObject> object;
    bool is_removal = false;
  };

  void Note(const std::function<void()>& write) {
    {
      const std::lock_guard lock(view_->mutex_);
      write();
      if (!selection_.namespace_name.empty() || selection_.field_selector.starts_with(kByName))
        view_->is_stirred_ = true;
    }
    view_->changed_.notify_all();
  }

  void NoteChange(const Json& object, bool is_removal) {
    const std::shared_ptr<const StoredObject> packed = Pack(type_, object);
    Note([&] { changes_[{packed->namespace_name, packed->name}] = {packed, is_removal}; });
  }

  void BeginList() override {
    listing_ = std::make_unique<Store>();
    list_began_ = Clock::now();
  }
  void EndList() override {
    listing_->MarkComplete(resource_, selection_.namespace_name);
    Note([this] {
      listed_ = std::exchange(listing_, nullptr);
      changes_.clear();
      has_listed_ = true;
      failure_.reset();
    });
  }
  void Put(Json object) override {
    if (!listing_) return NoteChange(object, /*is_removal=*/false);
    listing_->Put(type_, object);
  }
  void Remove(const Json& object) override { NoteChange(object, /*is_removal=*/true); }
  void Expired(const Response& response) override {
    Note([&] { failure_ = failure_.value_or(response); });
  }
  void Resumed() override {
    has_watched_ = true;
    Note([this] {
      failure_.reset();
      ends_ = Clock::time_point::max();
    });
  }
  void Interrupted(const Response& response) override {
    const Clock::time_point now = Clock::now();
    const bool is_for_good = IsRefusal(response) && !has_watched_;
    Note([&] {
      if (is_for_good && has_listed_ && !failure_) {
        // It may be listed and not watched. A long list is made less often.
        ends_ = now + std::max<Clock::duration>(kRereadGap, 30 * (now - list_began_));
        return;
      }
      failure_ = response;
      if (is_for_good) ends_ = has_listed_ ? now : now + kRefusalLife;
      if (IsRefusal(response) && !is_for_good) ends_ = std::min(ends_, now + kTimeToLoadRoles);
    });
    if (!is_for_good) return;
    has_given_up_ = true;
    Stop();
  }

  const WatchedView* view_;
  const StoredType type_;
  const std::string resource_;
  const Selection selection_;
  std::optional<bool> is_served_;

  // The thread's own.
  std::unique_ptr<Store> listing_;
  Clock::time_point list_began_;
  bool has_watched_ = false;
  bool has_given_up_ = false;

  // The view's mutex guards these.
  std::unique_ptr<Store> listed_;
  std::map<std::pair<std::string, std::string>, Change> changes_;
  bool has_listed_ = false;
  std::optional<Response> failure_;
  Clock::time_point ends_ = Clock::time_point::max();

  std::stop_source stop_;
  std::jthread thread_;
};

WatchedView::WatchedView(Client& client, std::vector<StoredType> types)
    : client_(&client), types_(std::move(types)), versions_(client, {}) {
  Reread();
}

WatchedView::~WatchedView() {
  for (const auto& [key, feed] : feeds_) feed->Stop();
}

WatchedView::Feed& WatchedView::Open(const StoredType& type, Selection selection) const {
  const FeedKey key(type.resource(), type.version, selection.namespace_name, selection.field_selector,
                    selection.label_selector);
  auto found = feeds_.find(key);
  if (found == feeds_.end()) {
    selection.longest_backoff = std::chrono::seconds(4);
    found = feeds_.emplace(key, std::make_unique<Feed>(*this, type, std::move(selection))).first;
  }
  found->second->asked = Clock::now();
  return *found->second;
}

WatchedView::Feed* WatchedView::OpenServed(const ObjectKey& key) const {
  for (const StoredType& type : types_) {
    if (type.resource() != key.resource) continue;
    const std::string fields = FieldsFor(type, key.name);
    Feed& feed = Open(type, {.resource = ResourceOf(type),
                             .namespace_name = std::string(type.namespaced ? key.namespace_name : ""),
                             .field_selector = fields,
                             .metadata_only = HasOnlyNames(key.resource)});
    if (feed.refusal() != 404) return &feed;
  }
  return nullptr;
}

WatchedView::Feed* WatchedView::FindOpen(const ObjectKey& key) const {
  for (const StoredType& type : types_) {
    if (type.resource() != key.resource) continue;
    const std::string fields = FieldsFor(type, key.name);
    const auto found = feeds_.find(FeedKey(key.resource, type.version, key.namespace_name, fields, ""));
    if (found != feeds_.end() && !found->second->is_refused) return found->second.get();
  }
  return nullptr;
}

const Store& WatchedView::Use(Feed& feed) const {
  feed.asked = Clock::now();
  if (feed.trouble && !feed.is_refused) {
    failed_status_ = feed.trouble->status;
    throw Failure(feed.trouble->Brief());
  }
  return *feed.store;
}

Lookup WatchedView::Get(const ObjectKey& key) const {
  const Name name(key.resource, key.namespace_name, key.name);
  if (unreadable_.contains(name)) return {};
  Lookup found = gets_->Find(key);
  if (!found.object && !found.absent) unreadable_.insert(name);
  if (gets_->Forbidden().contains(std::string(key.resource))) NoteForbidden(forbidden_, key.resource);
  return found;
}

Lookup WatchedView::Find(const ObjectKey& key) const {
  if (key.resource == kForbiddenResources) return forbidden_.Find(key);
  if (key.resource == kVersionKey.resource || key.resource == kCrdResource) return versions_.Find(key);
  // A LiveView knows some things that are no resource.
  if (std::ranges::count(types_, key.resource, &StoredType::resource) == 0) return Get(key);
  // No object has such a name, and a selector would take it apart.
  if (key.name.empty() || key.name.find_first_of(",=!\\/%") != std::string_view::npos) return {};
  const ObjectKey all{key.resource, key.namespace_name};
  Feed* feed = FindOpen(key);
  if (feed == nullptr) feed = FindOpen(all);
  if (feed == nullptr) feed = FindOpen({key.resource});
  if (feed == nullptr) {
    const auto is_named = [&key](const auto& entry) {
      return std::get<0>(entry.first) == key.resource && std::get<3>(entry.first).starts_with(kByName) &&
             entry.second->refusal() != 404;
    };
    const bool has_many = std::ranges::count_if(feeds_, is_named) >= kMostNamedWatches;
    if (has_many && HasOnlyNames(key.resource)) return Get(key);
    feed = OpenServed(has_many ? all : key);
  }
  if (feed == nullptr) return {};
  // A role may allow a get and no list.
  return feed->is_refused ? Get(key) : Use(*feed).Find(key);
}

Listing WatchedView::List(std::string_view resource, std::string_view namespace_name) const {
  if (HasOnlyNames(resource)) return {};
  Feed* feed = FindOpen({resource});
  if (feed == nullptr) feed = OpenServed({resource, namespace_name});
  if (feed == nullptr) return {};
  if (feed->refusal() == 403) NoteForbidden(forbidden_, resource);
  return Use(*feed).List(resource, namespace_name);
}

std::shared_ptr<const Digest> WatchedView::DigestOf(std::string_view resource, Digest::Maker make) const {
  Feed* feed = OpenServed({resource});
  if (feed == nullptr) return make({}, nullptr);
  if (feed->refusal() == 403) {
    NoteForbidden(forbidden_, resource);
    // As in a LiveView, it is then of the namespace that could be listed.
    for (const auto& [key, other] : feeds_) {
      if (std::get<0>(key) == resource && FindOpen({resource, std::get<2>(key)}) == other.get()) feed = other.get();
    }
  }
  return Use(*feed).DigestOf(resource, make);
}

Response WatchedView::Select(const StoredType& type, const Selection& selection, const Each& each) const {
  Feed& feed = Open(type, selection);
  for (auto& object : Use(feed).List(type.resource(), selection.namespace_name).objects) each(std::move(object));
  return feed.trouble.value_or(Response{.status = 200});
}

Document WatchedView::LastStateOf(const ObjectKey& key) const {
  const Feed* feed = FindOpen(key);
  return feed != nullptr && feed->removed ? feed->removed->Read() : nullptr;
}

void WatchedView::AwaitChange(Clock::time_point until, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, stop, until, [this] { return is_stirred_; });
}

bool WatchedView::Advance() {
  {
    const std::lock_guard lock(mutex_);
    is_stirred_ = false;
  }
  failed_status_ = 0;
  bool has_changed = false;
  for (const auto& [key, feed] : feeds_) has_changed |= feed->Advance();
  const Clock::time_point now = advanced_ = Clock::now();
  std::erase_if(feeds_, [now](const auto& entry) { return entry.second->ends <= now; });
  if (now - gets_since_ > kRereadGap) {
    gets_ = std::make_unique<LiveView>(*client_, types_);
    gets_since_ = now;
  }
  return has_changed;
}

void WatchedView::EndIdleWatches() {
  const auto is_open = [](const auto& entry) { return !entry.second->is_refused; };
  const bool has_many = std::cmp_greater(std::ranges::count_if(feeds_, is_open), kUsualWatches);
  const Clock::time_point before = has_many ? advanced_ : advanced_ - kIdleWatchLife;
  std::erase_if(feeds_, [&](const auto& entry) { return is_open(entry) && entry.second->asked < before; });
}

void WatchedView::Reread() {
  gets_ = std::make_unique<LiveView>(*client_, types_);
  gets_since_ = Clock::now();
  unreadable_.clear();
  std::erase_if(feeds_, [](const auto& entry) { return entry.second->ends != Clock::time_point::max(); });
}

}  // namespace jobgate
