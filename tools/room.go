package tools

import (
	"bytes"
	"context"
	"runtime"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"
)

// room bounds memory. Decoding a body and encoding a reply take several times
// their size, so an exchange with a large one holds that many bytes until it
// closes. A reply's size is known only once it is built, so few are built at once.
type room struct {
	bytes *sharedBytes
	// reads and detached hold a place for each reply that is being built.
	reads, detached chan struct{}
}

func newRoom() room {
	n := max(minReaders, 2*runtime.GOMAXPROCS(0))
	return room{newSharedBytes(roomBytes, maxCost), make(chan struct{}, 2*n), make(chan struct{}, n)}
}

const (
	roomBytes = 96 << 20
	// freeCost is the most that takes no room.
	freeCost = 128 << 10
	// maxCost is the most for one message, for a whole batch, and for all that one actor has under way.
	maxCost = roomBytes / 2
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

// inRoom has build make the call's reply in one of the places, and takes the room to
// send it. If it must wait for that, it drops the reply meanwhile and has it built again.
func (c *call) inRoom(places chan struct{}, build func() error) error {
	x := c.exchange
	if x == nil {
		return build()
	}
	var wanted int64
	err := func() error {
		places <- struct{}{}
		defer func() { <-places }()
		err := build()
		if cost := replyCost(len(c.reply)); err == nil && !x.holdNow(cost) {
			wanted, c.result.Value, c.result.JSON, c.reply = cost, nil, nil, nil
		}
		return err
	}()
	if wanted == 0 {
		return err
	}
	if f := x.hold(wanted); f != nil {
		return f
	}
	return build()
}

func replyCost(size int) int64 { return int64(size) * byteCost }

// holdNow takes room if that needs no wait.
func (x *exchange) holdNow(cost int64) bool {
	if cost <= freeCost {
		return true
	}
	taken, _ := x.take(cost, (*semaphore.Weighted).TryAcquire)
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
	switch taken, tooMuch := x.take(cost, func(s *semaphore.Weighted, n int64) bool { return s.Acquire(ctx, n) == nil }); {
	case taken:
		return nil
	case tooMuch:
		return errBatchSize
	}
	return errFull
}

// take counts a cost as held while it is asked for, since a batch's messages ask at once.
func (x *exchange) take(cost int64, acquire acquirer) (taken, tooMuch bool) {
	over := max(x.held.Add(cost)-maxCost, 0)
	if over > 0 && x.batch {
		x.held.Add(-cost)
		return false, true
	}
	x.held.Add(-over)
	if cost -= over; cost > 0 && !x.door.room.bytes.take(x.Caller.Actor, cost, acquire) {
		x.held.Add(-cost)
		return false, false
	}
	return true, false
}
