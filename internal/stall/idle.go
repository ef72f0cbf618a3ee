package stall

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// LimitIdle returns an [http.Server.ConnState] that keeps at most so many
// connections that have no request under way. It closes the longest idle.
func LimitIdle(most int) func(net.Conn, http.ConnState) {
	var (
		mu     sync.Mutex
		idle   list.List
		places = map[net.Conn]*list.Element{}
	)
	forget := func(c net.Conn) {
		if place := places[c]; place != nil {
			idle.Remove(place)
			delete(places, c)
		}
	}
	return func(c net.Conn, state http.ConnState) {
		mu.Lock()
		defer mu.Unlock()
		if forget(c); state == http.StateNew || state == http.StateIdle {
			places[c] = idle.PushBack(c)
		}
		if idle.Len() > most {
			oldest := idle.Front().Value.(net.Conn)
			forget(oldest)
			go oldest.Close() // TLS writes a farewell, which may block
		}
	}
}
