package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/policy/repo"
)

func (a *app) restoreCommand() *cobra.Command {
	var identities []string
	opts := officed.RestoreOptions{}
	cmd := a.inDir(a.command("restore FILE", "Put a backup in a folder that is empty, or whose office is stopped", cobra.ExactArgs(1), func(ctx context.Context, file []string) (err error) {
		if opts.Identities, err = a.identities(ctx, identities); err != nil {
			return err
		}
		opts.OSUser = control.OSUser()
		return a.restore(ctx, file[0], opts)
	}))
	cmd.Long = cmd.Short + ".\n\nThe backup is verified first, and what it replaces is set aside. The office is left paused.\n" +
		"The passphrase is asked for, or read from " + passphraseVariable + "."
	cmd.Flags().StringArrayVar(&identities, "identity", nil, "the `file` with the private key, for a backup that has no passphrase")
	cmd.Flags().BoolVar(&opts.KeepTokens, "keep-tokens", false, "let tokens and sign-ins go on working, unless they are known to be revoked")
	return cmd
}

func (a *app) restore(ctx context.Context, file string, opts officed.RestoreOptions) error {
	archive, err := os.Open(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	// The database may be a new one, as the old is lost.
	database, disconnect, err := a.connect(ctx, a.databaseURL(), false)
	if err != nil {
		return err
	}
	defer disconnect()
	cfg := a.config
	cfg.Dir, cfg.Store, cfg.OpenStore = a.dir, database, nil
	done, err := officed.Restore(ctx, cfg, archive, opts)
	if errors.Is(err, backup.ErrWrongKey) {
		return fmt.Errorf("%w. One that was encrypted to a public key takes --identity", err)
	} else if err != nil {
		return err
	}
	rememberDatabase(a.dir, a.databaseURL())
	a.reportRestore(done, opts.KeepTokens)
	return nil
}

// identities returns the keys in some files, the office's own, and a passphrase if one is needed.
func (a *app) identities(ctx context.Context, files []string) ([]age.Identity, error) {
	all := []age.Identity{backup.Passphrase(func() (string, error) { return a.passphrase(ctx, false) })}
	if own, err := readIdentities(filepath.Join(a.dir, backup.KeyFile)); err == nil {
		all = append(all, own...)
	}
	for _, file := range files {
		more, err := readIdentities(file)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func readIdentities(file string) ([]age.Identity, error) {
	data, err := readSmall(file)
	if err != nil {
		return nil, err
	}
	ids, err := age.ParseIdentities(strings.NewReader(text.Saved(data)))
	if err != nil { // whose text may quote a part of a key
		return nil, usage("%s holds no private key, which is a line that starts with AGE-SECRET-KEY-", file)
	}
	return ids, nil
}

func (a *app) reportRestore(done officed.Restored, keptTokens bool) {
	say := func(format string, args ...any) {
		fmt.Fprintln(a.stderr, text.ForTerminal(fmt.Sprintf(format, args...)))
	}
	dir := shellescape.Quote(a.dir)
	say("Restored %s to %s, and verified its %d entries.", a.dir, done.Taken.Format(time.RFC3339), done.Entries)
	if done.Aside != "" {
		say("What was there is in %s.", done.Aside)
	}
	if done.Compared {
		say("Later entries left behind: %d. Their spend still counts.", done.Lost)
	} else {
		say("What happened after the backup is not known here: check for people who have left or were erased, and for spend at your providers.")
	}
	if len(done.Stopped) > 0 {
		say("Suspended or paused, as they had since been stopped, removed or given less: %s.", strings.Join(done.Stopped, ", "))
	}
	if done.LastOwner != "" {
		say("%s had since been stopped, removed or given less, and stays only as the last owner.", done.LastOwner)
	}
	for _, past := range done.Erased {
		say("Erased again, as they had been since: %s.", past.Email)
	}
	if len(done.Files) > 0 {
		say("Policy files that went back: %s.", text.Cut(strings.Join(done.Files, ", "), 500))
	}
	if _, err := repo.Load(filepath.Join(a.dir, office.PolicyDir), a.config.Vocabulary()); err != nil {
		say("The policy holds an edit that is not valid. Mend it before you serve: officed policy check --dir %s", dir)
	}
	if !keptTokens {
		say("All tokens and sign-ins are revoked. To sign in: officed login-link --dir %s --for EMAIL", dir)
	}
	say("The ledger goes on under a new origin. Give auditors and witnesses its key: %s", done.Key)
	say("The office is paused. When you have looked it over: officed resume --all --dir %s", dir)
}
