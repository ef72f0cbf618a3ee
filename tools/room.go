package tools

import (
	"bytes"
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Decoding a body and encoding a reply take several times their size in memory.
// So an exchange with a large one takes that much of its door's room until it
// closes, and waits its turn if there is none.
const (
	roomBytes = 64 << 20
	// freeCost is the most that takes no room.
	freeCost = 128 << 10
	// maxCost leaves some room beside the dearest message, and is also the most for a whole batch.
	maxCost = roomBytes * 3 / 4
	// byteCost and valueCost are what the SDK takes for each byte and each JSON value.
	byteCost, valueCost = 8, 128
	// maxValues bounds the JSON values in a body, names included.
	maxValues = 250_000
	// minReaders is how many detached reads run at once on a small machine. Twice as many plain ones do.
	minReaders   = 16
	roomPatience = 10 * time.Second
)

var errValues = Errorf(Limit, "the request's body has over %d JSON values", maxValues).Advise("Send less at a time.").Because("too_large")

var errBatchSize = Errorf(Limit, "a batch and its replies may have about %d MiB in all", maxCost/byteCost>>20).
	Advise("Send this message on its own.").Because("batch")

// holdBody takes the room to decode a body.
func (x *exchange) holdBody(body []byte) *Error {
	if len(body) <= freeCost/valueCost {
		return nil
	}
	values := 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() { // decoding reports bad syntax
		if kind := token.Kind(); kind != '}' && kind != ']' {
			values++
		}
		if values > maxValues {
			return errValues
		}
	}
	return x.hold(int64(len(body)*byteCost + values*valueCost))
}

// amongFew runs a read while few others run, since each may build a large reply.
func (x *exchange) amongFew(read func()) {
	if x != nil {
		x.door.readers <- struct{}{}
		defer func() { <-x.door.readers }()
	}
	read()
}

func replyCost(size int) int64 { return int64(size) * byteCost }

// holdNow takes room if that needs no wait. A call that came by no exchange takes none.
func (x *exchange) holdNow(cost int64) bool {
	if x == nil || cost <= freeCost {
		return true
	}
	taken, _ := x.take(cost, x.door.room.TryAcquire)
	return taken
}

// hold takes room, and waits for it if it must.
func (x *exchange) hold(cost int64) *Error {
	if x.holdNow(cost) {
		return nil
	}
	x.turn.end()
	ctx, cancel := context.WithTimeout(x.Context, roomPatience)
	defer cancel()
	switch taken, tooMuch := x.take(cost, func(n int64) bool { return x.door.room.Acquire(ctx, n) == nil }); {
	case taken:
		return nil
	case tooMuch:
		return errBatchSize
	}
	return errFull
}

// take counts a cost as held while it is asked for, since a batch's messages ask at once.
func (x *exchange) take(cost int64, acquire func(int64) bool) (taken, tooMuch bool) {
	over := max(x.held.Add(cost)-maxCost, 0)
	if over > 0 && x.batch {
		x.held.Add(-cost)
		return false, true
	}
	x.held.Add(-over)
	if cost -= over; cost > 0 && !acquire(cost) {
		x.held.Add(-cost)
		return false, false
	}
	return true, false
}
