package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"filippo.io/age"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/backup"
)

const passphraseVariable = "OFFICED_BACKUP_PASSPHRASE" //nolint:gosec // a variable's name

func (a *app) backupCommand() *cobra.Command {
	var keys []string
	var force bool
	cmd := a.inDir(a.command("backup FILE", "Write an encrypted copy of an office, served or not", cobra.ExactArgs(1), func(ctx context.Context, file []string) error {
		if err := a.checkBackupFile(file[0], force); err != nil {
			return err
		}
		to, err := a.recipients(ctx, keys)
		if err != nil {
			return err
		}
		order := backup.NewOrder(backup.Manual, control.OSUser())
		size, err := backup.Save(file[0], force, to, func(w io.Writer) error { return a.onBackups(ctx, control.BackupCommand{Order: order}, w) })
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "Backed up %s to %s (%s).\n", a.dir, file[0], humanize.Bytes(uint64(size))) //nolint:gosec // not negative
		if err := a.onBackups(ctx, control.BackupCommand{Order: order, Stored: size}, io.Discard); err != nil {
			fmt.Fprintln(a.stderr, "The backup is whole, but the office could not record that:", err)
		}
		return nil
	}))
	cmd.Long = cmd.Short + ".\n\nThe passphrase is asked for, or read from " + passphraseVariable + "."
	cmd.Flags().StringArrayVar(&keys, "recipient", nil, "encrypt to this age public `key`, and use no passphrase")
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	return cmd
}

// checkBackupFile fails early, before a passphrase is typed.
func (a *app) checkBackupFile(file string, force bool) error {
	if err := officed.Exists(a.dir); err != nil {
		return err
	}
	if err := backup.Outside(a.dir, file); err != nil {
		return usage("%v", err)
	}
	switch info, err := os.Lstat(file); {
	case file == "" || file == "-":
		return usage("FILE must name a file")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; name a new file", file)
	case !force:
		return fmt.Errorf("%s already exists; choose another name, or give --force to replace it", file)
	}
	return nil
}

func (a *app) onBackups(ctx context.Context, c control.BackupCommand, out io.Writer) error {
	return a.send(ctx, control.Command{Backup: &c}, out, func() error {
		return a.withLedger(func(l *ledger.Ledger) error { return c.Do(ctx, backup.Source{Ledger: l, Dir: a.dir}, out) })
	})
}

func (a *app) recipients(ctx context.Context, keys []string) ([]age.Recipient, error) {
	if len(keys) > 0 {
		to, err := age.ParseRecipients(strings.NewReader(strings.Join(keys, "\n")))
		if err != nil { // whose text may quote a private key
			return nil, usage("--recipient takes a public key that starts with age1")
		}
		return to, nil
	}
	passphrase, err := a.passphrase(ctx, true)
	if err != nil {
		return nil, err
	}
	to, err := age.NewScryptRecipient(passphrase)
	return []age.Recipient{to}, err
}

// passphrase comes from the environment, the terminal, or the first line of standard input.
func (a *app) passphrase(ctx context.Context, confirm bool) (passphrase string, err error) {
	if passphrase = os.Getenv(passphraseVariable); passphrase != "" {
		return passphrase, nil
	}
	if f, ok := a.stdin.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		if passphrase, err = a.askHidden(ctx, f, "Passphrase: "); err == nil && confirm && passphrase != "" {
			var again string
			if again, err = a.askHidden(ctx, f, "The same again: "); err == nil && again != passphrase {
				err = errors.New("the two passphrases differ")
			}
		}
	} else {
		lines := bufio.NewScanner(a.stdin)
		lines.Scan()
		passphrase, err = strings.TrimPrefix(lines.Text(), "\ufeff"), lines.Err()
	}
	if err == nil && passphrase == "" {
		err = usage("a backup takes a passphrase: type one, or set %s", passphraseVariable)
	}
	return passphrase, err
}

func (a *app) backupKeyCommand() *cobra.Command {
	return a.command("backup-key FILE", "Write a private key for backups to a new file, and print its public key", cobra.ExactArgs(1), func(_ context.Context, file []string) error {
		id, err := age.GenerateX25519Identity()
		if err != nil {
			return err
		}
		f, err := os.OpenFile(file[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err = durable.Restrict(file[0]); err == nil {
			_, err = fmt.Fprintf(f, "# public key: %s\n%s\n", id.Recipient(), id)
		}
		if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
			return err
		}
		_, err = fmt.Fprintln(a.stdout, id.Recipient())
		return err
	})
}
