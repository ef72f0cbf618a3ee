package pgstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/officed/officed/internal/clock"
)

const (
	// maxPayload is below what NOTIFY takes.
	maxPayload = 7900
	// redialDelay is the wait before listening again, and quietLimit how long a
	// silent connection is trusted without a ping.
	redialDelay, quietLimit = 250 * time.Millisecond, 10 * time.Second
)

func newSender() string { return rand.Text()[:12] }

func (s *Store) channel() string { return fmt.Sprintf("ledger_%d", uint32(s.id)) }

// announce spells a notification: the sender, then the topics. The sender alone
// stands for more topics than fit.
func (s *Store) announce(topics []string) string {
	if len(topics) == 0 {
		return ""
	}
	words := []string{s.sender}
	for _, topic := range topics {
		words = append(words, url.QueryEscape(topic))
	}
	if payload := strings.Join(words, " "); len(payload) <= maxPayload {
		return payload
	}
	return s.sender
}

// Listen implements [ledger.SharedStore].
func (s *Store) Listen(notify func(topics ...string)) {
	s.background.Go(func() {
		for lost := false; ; lost = true {
			warn := !lost
			err := s.listen(notify, func() {
				if warn = true; lost {
					s.log.Info("the database is back")
				}
			})
			if warn && s.life.Err() == nil {
				s.log.Warn("lost the database, and will keep trying to reach it", "error", explain(err))
			}
			if !clock.Sleep(s.life, redialDelay) {
				return
			}
		}
	})
}

// listen passes on notifications for as long as one connection lasts.
func (s *Store) listen(notify func(topics ...string), connected func()) error {
	dialing, cancel := context.WithTimeout(s.life, patience)
	defer cancel()
	conn, err := pgx.ConnectConfig(dialing, s.writer.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(s.life)
	if _, err := conn.Exec(dialing, s.markInUse()+"LISTEN "+s.channel()); err != nil {
		return err
	}
	connected()
	notify()
	for {
		payload, err := s.receive(conn)
		if err != nil {
			return err
		}
		words := strings.Split(payload, " ")
		if words[0] == s.sender {
			continue
		}
		for i, word := range words {
			words[i], _ = url.QueryUnescape(word) // announce escaped it
		}
		notify(words[1:]...)
	}
}

func (s *Store) receive(conn *pgx.Conn) (payload string, _ error) {
	for {
		quiet, cancel := context.WithTimeout(s.life, quietLimit)
		n, err := conn.WaitForNotification(quiet)
		cancel()
		if err == nil {
			return n.Payload, nil
		} else if !errors.Is(err, context.DeadlineExceeded) {
			return "", err
		}
		asking, cancel := context.WithTimeout(s.life, stallLimit)
		err = conn.Ping(asking)
		cancel()
		if err != nil {
			return "", err
		}
	}
}
