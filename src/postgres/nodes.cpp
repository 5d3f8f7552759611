#include "postgres/nodes.h"

namespace offload::pg {
namespace {

bool collect(Node* node, void* found);

bool walk(Node* node, void* found) {
  return expression_tree_walker(
      node, reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(collect)), found);
}

bool collect(Node* node, void* found) {
  if (node == nullptr) return false;
  if (IsA(node, List)) return walk(node, found);
  enter([&] { static_cast<std::vector<Node*>*>(found)->push_back(node); });
  return false;
}

}  // namespace

std::vector<Node*> children(const void* expression) {
  std::vector<Node*> found;
  call(walk, as<Node>(expression), &found);
  return found;
}

Node* mutate_children(Node* node, Node* (*mutator)(Node*, void*), void* context) {
  return expression_tree_mutator(
      node, reinterpret_cast<Node* (*)()>(reinterpret_cast<void (*)()>(mutator)), context);
}

}  // namespace offload::pg
