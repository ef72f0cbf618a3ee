package files

const MaxDepth = maxDepth

const MaxTree = maxTree

const MaxSize = maxSize
