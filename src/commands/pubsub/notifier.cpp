#include "commands/pubsub/notifier.h"

#include "redwing/engine/settings.h"

namespace redwing {
namespace {

// In the order in which CONFIG GET gives them. 'a' is Redis's array type, which has no events here.
constexpr Bytes kLetters = "g$lshzxetdanocKEmSTIV";
// By EventClass.
constexpr Bytes kClassLetters = "g$lshztdxemnoc";
static_assert(kClassLetters.size() == static_cast<size_t>(EventClass::type_changed) + 1);

constexpr uint32_t bits_of(Bytes letters) {
  uint32_t bits = 0;
  for (const char letter : letters) bits |= uint32_t{1} << kLetters.find(letter);
  return bits;
}

constexpr auto kClassBits = [] {
  std::array<uint32_t, kClassLetters.size()> bits = {};
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = bits_of(kClassLetters.substr(i, 1));
  return bits;
}();

// What 'A' stands for.
constexpr uint32_t kUsualClasses = bits_of("g$lshzxetda");
constexpr uint32_t kHashClass = bits_of("h");
constexpr uint32_t kByKey = bits_of("K");
constexpr uint32_t kByEvent = bits_of("E");
constexpr uint32_t kFieldsByKey = bits_of("S");
constexpr uint32_t kFieldsByEvent = bits_of("T");
constexpr uint32_t kByField = bits_of("I");
constexpr uint32_t kFieldsByEventAndKey = bits_of("V");

uint32_t parse_letters(Bytes letters) {
  uint32_t bits = 0;
  for (const char letter : letters) {
    if (letter != 'A' && kLetters.find(letter) == Bytes::npos) {
      throw SettingError("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
    }
    bits |= letter == 'A' ? kUsualClasses : bits_of({&letter, 1});
  }
  return bits;
}

std::string format_letters(uint32_t bits) {
  std::string letters;
  if ((bits & kUsualClasses) == kUsualClasses) {
    letters = "A";
    // Redis shows no other class after it, although 'A' does not include these three.
    bits &= ~(kUsualClasses | bits_of("noc"));
  }
  for (; bits != 0; bits &= bits - 1) letters += kLetters[__builtin_ctz(bits)];
  return letters;
}

}  // namespace

Notifier::Notifier(Engine& engine, Broker& broker) : keyspace_(engine.keyspace), broker_(broker) {
  Setting& setting = engine.settings().add(
      {"notify-keyspace-events", "", "Letters that choose which events on keys are published, and on which channels."},
      [this](Bytes letters) { chosen_ = parse_letters(letters); }, [this] { return format_letters(chosen_); });
  setting.apply = [this] { listen(); };
}

void Notifier::listen() {
  (chosen_ & (kByKey | kByEvent)) != 0 ? keyspace_.attach(*this) : keyspace_.detach(*this);
  const bool wants_fields = (chosen_ & kHashClass) != 0 && (chosen_ & bits_of("STIV")) != 0;
  keyspace_.field_listener = wants_fields ? static_cast<FieldListener*>(this) : nullptr;
}

void Notifier::publish(Bytes prefix, const Database& db, std::initializer_list<Bytes> name, Bytes message) {
  channel_.assign("__").append(prefix).append("@").append(NumberText(int64_t{db.index()})).append("__:");
  for (const Bytes part : name) channel_.append(part);
  broker_.publish(channel_, message);
}

void Notifier::key_event(Database& db, Bytes key, EventClass event_class, Bytes event) {
  if ((chosen_ & kClassBits[static_cast<size_t>(event_class)]) == 0 || !broker_.has_audience()) return;
  if ((chosen_ & kByKey) != 0) publish("keyspace", db, {key}, event);
  if ((chosen_ & kByEvent) != 0) publish("keyevent", db, {event}, key);
}

void Notifier::field_event(Database& db, Bytes key, Bytes event, std::span<const Bytes> fields) {
  if (!broker_.has_audience()) return;
  std::string list;
  for (const Bytes field : fields) list += concat({list.empty() ? "" : ",", field.size(), ":", field});
  if ((chosen_ & kFieldsByKey) != 0) publish("subkeyspace", db, {key}, concat({event, "|", list}));
  if ((chosen_ & kFieldsByEvent) != 0) publish("subkeyevent", db, {event}, concat({key.size(), ":", key, "|", list}));
  // A line break in the key would be taken for the one that ends it.
  if ((chosen_ & kByField) != 0 && key.find('\n') == Bytes::npos) {
    for (const Bytes field : fields) publish("subkeyspaceitem", db, {key, "\n", field}, event);
  }
  if ((chosen_ & kFieldsByEventAndKey) != 0) publish("subkeyspaceevent", db, {event, "|", key}, list);
}

}  // namespace redwing
