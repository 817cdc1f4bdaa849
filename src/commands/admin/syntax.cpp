#include "commands/admin/syntax.h"

#include <algorithm>

namespace redwing {
namespace {

using Form = SyntaxNode::Form;
using Nodes = std::vector<SyntaxNode>;

bool is_plain(const SyntaxNode& node) { return !node.is_optional && !node.repeats; }

SyntaxNode joined(Form form, Nodes nodes) {
  if (nodes.size() == 1) return std::move(nodes[0]);
  return {.form = form, .name = nodes.empty() ? Bytes() : nodes[0].name, .children = std::move(nodes)};
}

// Brackets or dots around a node that has its own would otherwise lose one of the two.
SyntaxNode wrapped(SyntaxNode node) {
  SyntaxNode block = {.form = Form::block, .name = node.name};
  block.children.push_back(std::move(node));
  return block;
}

class SyntaxParser {
 public:
  explicit SyntaxParser(Bytes text) : rest_(text) {}

  SyntaxNode alternatives() {
    Nodes choices;
    do {
      choices.push_back(joined(Form::block, sequence()));
    } while (accept("|"));
    return joined(Form::one_of, std::move(choices));
  }

 private:
  bool accept(Bytes text) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  Nodes sequence() {
    Nodes nodes;
    while (accept("") && !rest_.empty() && Bytes("|]>").find(rest_[0]) == Bytes::npos) {
      SyntaxNode node = item();
      const bool follows_keyword = !nodes.empty() && nodes.back().form == Form::token && is_plain(nodes.back());
      if (follows_keyword && node.token.empty() && !node.is_optional) {
        node.token = nodes.back().token;
        nodes.pop_back();
      }
      nodes.push_back(std::move(node));
    }
    return nodes;
  }

  SyntaxNode item() {
    SyntaxNode node;
    if (accept("[")) {
      node = alternatives();
      node.is_optional = accept("]");
    } else if (accept("<")) {
      node = alternatives();
      accept(">");
    } else {
      node = word();
    }
    if (!accept("...")) return node;
    if (node.repeats) node = wrapped(std::move(node));
    node.repeats = true;
    node.repeats_token = !node.token.empty() && node.form != Form::token;
    return node;
  }

  SyntaxNode word() {
    const Bytes text = rest_.substr(0, std::min(rest_.find_first_of(" []<>|"), rest_.find("...")));
    rest_.remove_prefix(text.size());
    const bool is_keyword = std::none_of(text.begin(), text.end(), [](char c) { return c >= 'a' && c <= 'z'; });
    return {.form = is_keyword ? Form::token : Form::value, .name = text, .token = is_keyword ? text : Bytes()};
  }

  Bytes rest_;
};

}  // namespace

std::vector<SyntaxNode> parse_syntax(Bytes syntax) {
  SyntaxNode whole = SyntaxParser(syntax).alternatives();
  if (whole.form == Form::block && whole.token.empty() && is_plain(whole)) return std::move(whole.children);
  return wrapped(std::move(whole)).children;
}

}  // namespace redwing
