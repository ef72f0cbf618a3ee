package files

const MaxDepth = maxDepth

const MaxTree = maxTree
