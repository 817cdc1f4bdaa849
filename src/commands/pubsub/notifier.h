// Keyspace notifications: publishes the events that `notify-keyspace-events` chooses.
#pragma once

#include "commands/pubsub/broker.h"

namespace redwing {

class Notifier final : public Service, private KeyListener, private FieldListener {
 public:
  Notifier(Engine& engine, Broker& broker);

 private:
  void start() override { listen(); }
  void listen();

  void key_event(Database& db, Bytes key, EventClass event_class, Bytes event) override;
  void field_event(Database& db, Bytes key, Bytes event, std::span<const Bytes> fields) override;
  // To the channel "__<prefix>@<database>__:<name>".
  void publish(Bytes prefix, const Database& db, std::initializer_list<Bytes> name, Bytes message);

  Keyspace& keyspace_;
  Broker& broker_;
  // A bit for each letter of the setting.
  uint32_t chosen_ = 0;
  std::string channel_;
};

}  // namespace redwing
