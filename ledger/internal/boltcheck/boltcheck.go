// Package boltcheck finds the damage in a bbolt file that bbolt would not
// survive. It trusts its pages: a loop among them overflows the stack, and a
// wild count exhausts memory, neither of which a program can recover from.
package boltcheck

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// Version 2 of bbolt's file layout.
const (
	headerSize   = 16 // id 8, flags 2, count 2, overflow 4
	elementSize  = 16
	flagBranch   = 0x01
	flagLeaf     = 0x02
	flagFreelist = 0x10
	flagBucket   = 0x01
)

var order = binary.NativeEndian

type file struct {
	*os.File
	pageSize, pages uint64
	seen            []bool
}

// Check examines the state that transaction txid left at path. It checks the
// file's length and its list of free pages and, if deep, every page in use.
func Check(path string, pageSize, txid int, deep bool) error {
	osFile, err := os.Open(path)
	if err != nil {
		return err
	}
	defer osFile.Close()
	info, err := osFile.Stat()
	if err != nil {
		return err
	}
	f := &file{File: osFile, pageSize: uint64(pageSize)}
	meta := make([]byte, 80)
	for page := range 2 {
		if _, err := f.ReadAt(meta, int64(page*pageSize)); err != nil {
			return err
		}
		if order.Uint64(meta[64:]) == uint64(txid) {
			break
		}
	}
	if f.pages = order.Uint64(meta[56:]); f.pages > uint64(info.Size())/f.pageSize {
		return errors.New("the file is cut short")
	}
	if err := f.checkFreelist(order.Uint64(meta[48:])); err != nil || !deep {
		return err
	}
	f.seen = make([]bool, f.pages)
	return f.walk(order.Uint64(meta[32:]), nil)
}

// read returns a page with its overflow, in buf if that is large enough.
func (f *file) read(id uint64, buf []byte) ([]byte, error) {
	if id < 2 || id >= f.pages {
		return nil, fmt.Errorf("page %d is out of range", id)
	}
	buf = append(buf[:0], make([]byte, f.pageSize)...)
	if _, err := f.ReadAt(buf, int64(id*f.pageSize)); err != nil {
		return nil, err
	}
	overflow := uint64(order.Uint32(buf[12:]))
	if order.Uint64(buf) != id || id+overflow >= f.pages {
		return nil, fmt.Errorf("page %d has a bad header", id)
	}
	buf = append(buf, make([]byte, overflow*f.pageSize)...)
	_, err := f.ReadAt(buf[f.pageSize:], int64((id+1)*f.pageSize))
	return buf, err
}

func (f *file) checkFreelist(id uint64) error {
	if id == 1<<64-1 {
		return nil // the file keeps none
	}
	page, err := f.read(id, nil)
	if err != nil {
		return err
	}
	count, ids := uint64(order.Uint16(page[10:])), page[headerSize:]
	if count == 0xffff {
		count, ids = order.Uint64(ids), ids[8:]
	}
	ok := order.Uint16(page[8:]) == flagFreelist && count <= uint64(len(ids)/8)
	for i := uint64(0); ok && i < count; i++ {
		free := order.Uint64(ids[8*i:])
		ok = free >= 2 && free < f.pages
	}
	if !ok {
		return errors.New("the list of free pages is unreadable")
	}
	return nil
}

func (f *file) walk(id uint64, buf []byte) error {
	page, err := f.read(id, buf)
	if err != nil {
		return err
	}
	children, ok := childrenOf(page)
	if !ok || f.seen[id] {
		return fmt.Errorf("page %d is malformed or linked twice", id)
	}
	f.seen[id] = true
	for _, child := range children {
		if err := f.walk(child, page); err != nil {
			return err
		}
	}
	return nil
}

// childrenOf lists the pages that a branch, or the buckets in a leaf, point to.
func childrenOf(page []byte) (children []uint64, ok bool) {
	flags, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	if flags != flagBranch && flags != flagLeaf || headerSize+count*elementSize > len(page) {
		return nil, false
	}
	for i := range count {
		e := page[headerSize+i*elementSize:]
		if flags == flagBranch {
			children = append(children, order.Uint64(e[8:]))
			continue
		}
		start := uint64(order.Uint32(e[4:])) + uint64(order.Uint32(e[8:]))
		end := start + uint64(order.Uint32(e[12:]))
		if end > uint64(len(e)) {
			return nil, false
		}
		if order.Uint32(e)&flagBucket == 0 {
			continue
		}
		switch bucket := e[start:end]; {
		case len(bucket) >= 16 && order.Uint64(bucket) != 0:
			children = append(children, order.Uint64(bucket))
		case len(bucket) < 16+headerSize || order.Uint16(bucket[16+8:]) != flagLeaf:
			return nil, false // a small bucket is one leaf, held inline
		}
	}
	return children, true
}
