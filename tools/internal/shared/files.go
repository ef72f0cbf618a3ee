package shared

import (
	"context"

	"github.com/officed/officed/office/files"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// OnFile is the target of a tool that may name a file or a folder. The rules of
// package files decide who reaches it, so the tool's permission counts on any scope.
func OnFile[In any](id func(*In) files.ID) kit.Finder[In] {
	return kit.Finder[In]{Kind: "file", Public: true, Find: func(v *kit.View, in *In) (tools.Target, error) {
		if id(in) == "" {
			return tools.Target{In: perms.Anywhere()}, nil
		}
		it, err := files.Get(v, id(in))
		if err != nil {
			return tools.Target{}, err
		}
		return tools.Target{ID: it.Target(), In: perms.Anywhere()}, nil
	}}
}

// UploadFile is the first step of an effect that stores its stream as a file.
func UploadFile[Out any](tx *kit.Tx, k *files.Keeper, to files.Destination, body tools.Upload, sha256 string, show func(*kit.View, *files.Item) Out) (kit.Act[Out], error) {
	upload, err := k.Begin(tx, to, files.Stream{Content: body.Content, Length: body.Length, SHA256: sha256})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (kit.Finish[Out], error) {
		if err := upload.Receive(ctx); err != nil {
			return nil, err
		}
		return func(tx *kit.Tx) (out Out, _ error) {
			it, err := upload.Commit(tx)
			if err != nil {
				return out, err
			}
			return show(tx.View, it), nil
		}, nil
	}, nil
}
