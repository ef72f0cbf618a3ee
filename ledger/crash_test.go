//go:build linux || darwin

package ledger_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

const childDir = "LEDGER_TEST_CHILD_DIR"

// child runs the calling test again in a process of its own, which finds dir in its environment.
func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{childDir + "=" + dir}
	return cmd
}

// take numbers the next item, in state and in an entry.
func take(l *ledger.Ledger) (n int, err error) {
	err = l.Update(context.Background(), func(tx *ledger.Tx) error {
		n, _ = strconv.Atoi(string(tx.Get("s", "count")))
		n++
		tx.Put("s", "count", []byte(strconv.Itoa(n)))
		tx.Put("items", seqKey(uint64(n)), []byte(strconv.Itoa(os.Getpid())))
		tx.Append(ledger.Event{Actor: fmt.Sprint("process:", os.Getpid()), Action: "item.taken", Target: fmt.Sprint("item:", n)})
		return nil
	})
	return n, err
}

// takenBy checks that state and entries agree item by item, and gives the process that took each.
func takenBy(t *testing.T, l *ledger.Ledger) (pids []string) {
	ledgertest.Verify(t, l)
	require.NoError(t, l.View(t.Context(), func(r ledger.Reader) error {
		for _, pid := range r.Scan("items", ledger.Range{}) {
			pids = append(pids, string(pid))
		}
		return nil
	}))
	require.Equal(t, strconv.Itoa(len(pids)), get(t, l, "s", "count"))
	entries := ledgertest.Entries(t, l, ledger.Query{Action: "item"})
	require.Equal(t, len(pids), len(entries))
	for i, e := range entries {
		if n := len(pids) - i; e.Target != fmt.Sprint("item:", n) || e.Actor != "process:"+pids[n-1] {
			t.Fatalf("entry %d disagrees with item %d", e.Seq, n)
		}
	}
	return pids
}

func writeUntilKilled(t *testing.T, dir string) {
	l := open(t, config(dir))
	for range 16 {
		go func() {
			for {
				fmt.Println(must.Get(take(l)))
			}
		}()
	}
	for i := 0; ; i++ {
		if must.Get(l.Anchor(t.Context())); i%8 == 7 && os.Getpid()%4 == 0 {
			must.Get(l.Rekey(t.Context(), ""))
		}
	}
}

func TestNothingAcknowledgedIsLostToSIGKILL(t *testing.T) {
	if dir := os.Getenv(childDir); dir != "" {
		writeUntilKilled(t, dir)
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(5, 6))
	acknowledged := map[int]string{}
	for range scaled(10, 200) {
		cmd := child(t, dir)
		cmd.Stderr = os.Stderr
		acks := bufio.NewScanner(must.Get(cmd.StdoutPipe()))
		require.NoError(t, cmd.Start())
		for left := random.IntN(400); acks.Scan(); left-- {
			n, err := strconv.Atoi(acks.Text())
			require.NoError(t, err)
			require.Empty(t, acknowledged[n], "item %d was acknowledged twice", n)
			if acknowledged[n] = strconv.Itoa(cmd.Process.Pid); left == 0 {
				require.NoError(t, cmd.Process.Kill())
			}
		}
		require.ErrorContains(t, cmd.Wait(), "killed")

		l := open(t, config(dir))
		pids := takenBy(t, l)
		for n, pid := range acknowledged {
			if n > len(pids) || pids[n-1] != pid {
				t.Fatalf("item %d was acknowledged and is lost", n)
			}
		}
		require.NoError(t, l.Close())
	}
	t.Logf("%d acknowledged writes survived", len(acknowledged))
}

// outgrow writes until the disk is full, and again once makeRoom has run.
func outgrow(t *testing.T, dir string, fillDisk, makeRoom func()) {
	l := open(t, config(dir))
	fillDisk()
	acknowledged := 0
	for failures := 0; failures < 5; {
		if n, err := take(l); err == nil {
			acknowledged = n
		} else {
			require.True(t, errors.Is(err, ledger.ErrUncertain) || errors.Is(err, ledger.ErrUnavailable), err)
			failures++
		}
	}
	assert.Len(t, takenBy(t, l), acknowledged)
	_, err := l.Blobs().Put(t.Context(), strings.NewReader(strings.Repeat("x", 1<<20)))
	assert.ErrorIs(t, err, ledger.ErrUnavailable)

	makeRoom()
	assert.Equal(t, acknowledged+1, must.Get(take(l)), "it recovers by itself")
	require.NoError(t, l.Close())
	assert.Len(t, takenBy(t, open(t, config(dir))), acknowledged+1)
}

func TestAFileThatCannotGrowFailsClosedAndRecovers(t *testing.T) {
	dir := os.Getenv(childDir)
	if dir == "" {
		out, err := child(t, t.TempDir()).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	signal.Ignore(syscall.SIGXFSZ)
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	outgrow(t, dir,
		func() {
			require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 256 << 10, Max: usual.Max}))
		},
		func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) })
}
