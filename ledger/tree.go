package ledger

import (
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

// subtreeHash is the RFC 6962 root of leaves, whose number is a power of two.
func subtreeHash(leaves []tlog.Hash) tlog.Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	half := len(leaves) / 2
	return tlog.NodeHash(subtreeHash(leaves[:half]), subtreeHash(leaves[half:]))
}

// hashSource gives a hash by its tlog storage index.
type hashSource func(index int64) (tlog.Hash, error)

func (src hashSource) ReadHashes(indexes []int64) (_ []tlog.Hash, err error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		if hashes[i], err = src(index); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// upperTree reads the stored part of the tree, whose leaves are the roots of segments.
func upperTree(snap Snapshot) hashSource {
	return func(index int64) (tlog.Hash, error) {
		value, err := snap.Get(spaceTree, seqKey(uint64(index)))
		if err != nil {
			return tlog.Hash{}, err
		} else if len(value) != tlog.HashSize {
			return tlog.Hash{}, fmt.Errorf("%w: hash %d of the stored tree is unreadable", ErrDamaged, index)
		}
		return tlog.Hash(value), nil
	}
}

// treeWrites gives the hashes that segment n completes.
func treeWrites(snap Snapshot, n uint64, root tlog.Hash) ([]Write, error) {
	hashes, err := tlog.StoredHashesForRecordHash(int64(n), root, upperTree(snap))
	first := tlog.StoredHashIndex(0, int64(n))
	writes := make([]Write, len(hashes))
	for i := range hashes {
		writes[i] = Write{spaceTree, seqKey(uint64(first) + uint64(i)), hashes[i][:]}
	}
	return writes, err
}

// wholeTree joins an upper tree to the levels within segments, which it computes from their leaves.
func wholeTree(upper hashSource, leavesOf func(segment uint64) ([]tlog.Hash, error)) hashSource {
	return func(index int64) (tlog.Hash, error) {
		level, n := tlog.SplitStoredHashIndex(index)
		if level >= segmentLevel {
			return upper(tlog.StoredHashIndex(level-segmentLevel, n))
		}
		first := uint64(n) << level
		leaves, err := leavesOf(first / segmentSize)
		if err != nil {
			return tlog.Hash{}, err
		}
		return subtreeHash(leaves[first%segmentSize:][:1<<level]), nil
	}
}

// storedTree reads the tree that ends at head. It checks the chain in each
// segment that it has to open, starting with the last, which must end in the head's hash.
func storedTree(snap Snapshot, head Head) (hashSource, error) {
	opened := map[uint64][]tlog.Hash{}
	leavesOf := func(n uint64) ([]tlog.Hash, error) {
		if opened[n] == nil {
			var s segment
			if err := s.load(snap, n, head.Seq); err != nil {
				return nil, err
			}
			if err := s.check(head.Seq); err != nil {
				return nil, err
			}
			opened[n] = s.leaves
		}
		return opened[n], nil
	}
	last, err := leavesOf((head.Seq - 1) / segmentSize)
	if err == nil && last[len(last)-1] != head.Hash {
		err = fmt.Errorf("%w: entry %d is not what the head recorded", ErrDamaged, head.Seq)
	}
	return wholeTree(upperTree(snap), leavesOf), err
}
