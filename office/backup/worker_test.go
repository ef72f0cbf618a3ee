package backup_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

var (
	key   = must.Get(age.GenerateX25519Identity())
	quiet = officed.Config{Logger: slog.New(slog.DiscardHandler)}
)

func scheduled(t *testing.T, more string) *officetest.Office {
	return officetest.New(t, officetest.Options{Config: quiet, Files: map[string]string{
		policy.OfficeFile: "name: Acme\nbackups:\n  recipients: [" + key.Recipient().String() + "]\n" + more,
	}})
}

func shelved(o *officetest.Office, kind string) []string {
	return must.Get(filepath.Glob(filepath.Join(o.Dir, backup.DefaultDir, "*-"+kind+"-*.age")))
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// restorable restores a backup, and returns how many entries it held.
func restorable(t *testing.T, file string, id age.Identity) uint64 {
	f := must.Get(os.Open(file))
	defer f.Close()
	cfg := quiet
	cfg.Dir = t.TempDir()
	done, err := officed.Restore(t.Context(), cfg, f, officed.RestoreOptions{Identities: []age.Identity{id}})
	require.NoError(t, err)
	return done.Entries
}

func TestTheScheduleKeepsTheNewestBackupsAndNothingElseIsTouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := scheduled(t, "  every: 6h\n  keep: 2\n")
		pass(0)
		first := shelved(o, "scheduled")
		require.Len(t, first, 1)
		stranger, half := first[0]+".copy", filepath.Join(filepath.Dir(first[0]), "."+filepath.Base(first[0])+".123.part")
		require.NoError(t, errors.Join(os.WriteFile(stranger, nil, 0o600), os.WriteFile(half, nil, 0o600)))

		o.Restart()
		pass(13 * time.Hour)
		assert.Len(t, o.Entries("backup.finished"), 3)
		kept := shelved(o, "scheduled")
		require.Len(t, kept, 2)
		assert.NotContains(t, kept, first[0])
		assert.FileExists(t, stranger)
		assert.NoFileExists(t, half)
		assert.NoFileExists(t, filepath.Join(o.Dir, backup.KeyFile))
		assert.Positive(t, restorable(t, kept[1], key))

		state := o.As(officetest.Admin).Must("backups_status", nil)
		assert.Equal(t, "ok", state.Text("status"))
		assert.Equal(t, "2000-01-01T18:00:00Z", state.Text("next_at"))

		o.WritePolicy(policy.OfficeFile, "name: Acme\n")
		pass(24 * time.Hour)
		assert.Len(t, o.Entries("backup.finished"), 3)
		o.As(officetest.Owner).Refused(tools.Conflict, "backup_start", nil)
	})
}

func TestARestoredCopyLeavesTheOriginalsBackupsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shelf := t.TempDir()
		o := scheduled(t, "  every: 1h\n  keep: 1\n  dir: "+shelf+"\n")
		pass(time.Second)
		original := filepath.Join(shelf, must.Get(os.ReadDir(shelf))[0].Name())
		o.Restart(func(cfg *officed.Config) {
			cfg.Dir = t.TempDir()
			must.Get(officed.Restore(t.Context(), *cfg, bytes.NewReader(must.Get(os.ReadFile(original))), officed.RestoreOptions{Identities: []age.Identity{key}}))
		})
		pass(3 * time.Hour)
		assert.Len(t, o.Entries("runtime.command.cancelled"), 1)
		assert.Len(t, must.Get(os.ReadDir(shelf)), 2)
		assert.FileExists(t, original)
	})
}

func TestAFailingScheduleRaisesOneAlertUntilABackupIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocked := filepath.Join(t.TempDir(), "blocked")
		require.NoError(t, os.WriteFile(blocked, nil, 0o600))
		o := scheduled(t, "  every: 1h\n  dir: "+blocked+"\n")
		admin := o.As(officetest.Admin)
		pass(90 * time.Minute)
		assert.Len(t, o.Entries("runtime.command.failed"), 2)
		alerts := admin.Must("alerts_list", nil)
		assert.Equal(t, []any{"backup"}, alerts.Each("items", "kind"))
		assert.NotContains(t, string(alerts.JSON), blocked)
		assert.EqualValues(t, 1, admin.Must("office_overview", nil).At("open_alerts"))
		assert.Empty(t, o.As(officetest.EngineeringLead).Must("alerts_list", nil).Each("items", "kind"))
		assert.Equal(t, "failing", admin.Must("backups_status", nil).Text("status"))

		require.NoError(t, os.Remove(blocked))
		o.As(officetest.Owner).Must("backup_start", nil)
		pass(0)
		assert.Len(t, must.Get(os.ReadDir(blocked)), 1)
		assert.Empty(t, admin.Must("alerts_list", nil).Each("items", "kind"))
		assert.Equal(t, "ok", admin.Must("backups_status", nil).Text("status"))
	})
}

func TestARepairWaitsForItsBackupAndThenReloadsThePolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{Config: quiet})
		shelf, member := filepath.Join(o.Dir, backup.DefaultDir), o.As(officetest.Member)
		require.NoError(t, os.WriteFile(shelf, nil, 0o600))
		// Nothing watches this office's files.
		require.NoError(t, os.WriteFile(filepath.Join(o.Dir, "policy", policy.OfficeFile), []byte("name: Repaired\n"), 0o600))

		ada := o.As(officetest.Admin).Must("write_agent_file", args{"agentId": "ada", "path": "scripts/a.sh", "content": "echo"}).Text("agentId")
		work := o.Office.Sandbox.Folder(people.ID(ada), sandbox.Overseers)
		require.NoError(t, os.MkdirAll(work, 0o700))

		member.Refused(tools.Forbidden, "repair_workspace_runtime", nil)
		command := args{"commandId": o.As(officetest.Admin).Must("repair_workspace_runtime", nil).Text("commandId")}
		pass(time.Second)
		assert.JSONEq(t, `{"commandId":"`+command["commandId"].(string)+`","kind":"repair","status":"queued","backedUp":false,"attempts":1,"maxAttempts":3,
			"createdAt":"2000-01-01T00:00:00Z","startedAt":"2000-01-01T00:00:00Z","nextAttemptAt":"2000-01-01T00:01:00Z"}`,
			string(member.Must("get_runtime_command_status", command).JSON))
		assert.Equal(t, command["commandId"], o.As(officetest.Admin).Must("repair_workspace_runtime", nil).Text("commandId"))
		assert.Equal(t, "Test office", member.Must("get_workspace", nil).Text("name"))
		assert.Empty(t, must.Get(os.ReadDir(work)))
		assert.Equal(t, "failing", member.Must("get_runtime_state", nil).Text("backup.status"))

		require.NoError(t, os.Remove(shelf))
		pass(time.Minute)
		assert.Equal(t, "succeeded", member.Must("get_runtime_command_status", command).Text("status"))
		assert.Equal(t, "Repaired", member.Must("get_workspace", nil).Text("name"))
		assert.Equal(t, "echo", string(must.Get(os.ReadFile(filepath.Join(work, "scripts", "a.sh")))))
		assert.Equal(t, "repair", member.Must("get_runtime_state", nil).Text("backup.lastKind"))
		assert.Less(t, o.Entries("backup.finished")[0].Seq, o.Entries("policy.loaded")[1].Seq)
		assert.Len(t, o.Entries("runtime.repaired"), 1)

		own := must.Get(age.ParseX25519Identity(strings.TrimSpace(string(must.Get(os.ReadFile(filepath.Join(o.Dir, backup.KeyFile)))))))
		assert.Positive(t, restorable(t, shelved(o, "repair")[0], own))
		member.Refused(tools.NotFound, "get_runtime_command_status", args{"commandId": "none"})
	})
}

func TestARepairOfAnInvalidPolicyFailsBehindOneBackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{Config: quiet})
		o.WritePolicy(policy.OfficeFile, "name: [")
		command := args{"commandId": o.As(officetest.Admin).Must("repair_workspace_runtime", nil).Text("commandId")}
		pass(time.Hour)
		assert.Equal(t, "failed", o.As(officetest.Admin).Must("get_runtime_command_status", command).Text("status"))
		assert.Len(t, shelved(o, "repair"), 1)
		assert.Empty(t, o.Entries("runtime.repaired"))
	})
}

func TestOfSeveralWorkersOneCarriesACommandOutHoweverLongItTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := quiet
		cfg.Idle = true
		o := officetest.New(t, officetest.Options{Config: cfg})
		var repairs atomic.Int32
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		for range 3 {
			w := backup.New(o.Office.Store, timers.New(o.Office.Store), o.Dir)
			w.OnRepair(func(context.Context) error {
				repairs.Add(1)
				time.Sleep(10 * time.Minute)
				return nil
			})
			go w.Run(ctx)
		}
		require.NoError(t, o.Office.Store.Update(ctx, "test", func(tx *session.Tx) error {
			backup.Request(tx, backup.Repair)
			return nil
		}))
		pass(time.Hour)
		assert.EqualValues(t, 1, repairs.Load())
		assert.Len(t, shelved(o, "repair"), 1)
		assert.Len(t, o.Entries("runtime.command.succeeded"), 1)
	})
}

func TestBesideOtherOfficesBackupsStayInTheOfficesFolder(t *testing.T) {
	elsewhere := filepath.Join(t.TempDir(), "elsewhere")
	synctest.Test(t, func(t *testing.T) {
		o := scheduled(t, "  dir: "+elsewhere+"\n")
		pass(time.Second)
		require.NoError(t, os.RemoveAll(elsewhere))
		o.Office.Backups.Confined = true
		pass(25 * time.Hour)
		assert.NoDirExists(t, elsewhere)
		assert.Len(t, o.Entries("alert.raised"), 1)
	})
}

func TestErasingAPersonDeletesTheBackupsBeforeRepairs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := scheduled(t, "")
		owner := o.As(officetest.Owner)
		owner.Must("repair_workspace_runtime", nil)
		pass(time.Minute)
		assert.EqualValues(t, 1, owner.Must("person_erase", args{"email": officetest.Member, "dry_run": true}).At("backups"))
		require.Len(t, shelved(o, "repair"), 1)
		anothers := filepath.Join(o.Dir, "backups", "0123456789ab-repair-20260101T000000.000Z.age")
		require.NoError(t, os.MkdirAll(filepath.Dir(anothers), 0o700))
		require.NoError(t, os.WriteFile(anothers, nil, 0o600))
		owner.Must("person_erase", args{"email": officetest.Member})
		require.NoError(t, os.Remove(anothers), "another office's backup stays")
		assert.Empty(t, shelved(o, "repair"))
		assert.Len(t, shelved(o, string(backup.Scheduled)), 1)
	})
}

func TestOnlyAnOwnerSaysWhoCanReadBackups(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	change := args{"file": policy.OfficeFile, "text": "name: Test office\nbackups: {recipients: [" + key.Recipient().String() + "]}\n"}
	id := o.As(officetest.Owner).Must("policy_propose", change).Text("id")
	o.As(officetest.Admin).Refused(tools.Forbidden, "proposal_merge", args{"id": id})
}

func TestBadSettingsAreRefusedWithoutRepeatingAKey(t *testing.T) {
	public := "recipients: [" + key.Recipient().String() + "]"
	for settings, want := range map[string]string{
		"every: 1d":                          "recipients",
		"recipients: []":                     "must list a public key",
		"recipients: [" + key.String() + "]": "starts with age1",
		public + ", every: 0h":               "such as 30m",
		public + ", every: daily":            "such as 30m",
		public + ", keep: 0":                 "office.yaml:2",
	} {
		err := officed.Init(t.TempDir(), officed.Seed{Owner: officetest.Owner, Files: policy.Files{policy.OfficeFile: []byte("name: A\nbackups: {" + settings + "}\n")}})
		require.ErrorContains(t, err, want, settings)
		assert.NotContains(t, strings.ToUpper(err.Error()), key.String()[20:40])
	}
}
