package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// FilesStatusInput is the input of files_status.
type FilesStatusInput struct {
	UploadID files.UploadID `json:"uploadId" required:"true" min:"1" max:"64" doc:"The uploadId that a write returned."`
}

// UploadStatus is the version of a file that a write made.
type UploadStatus struct {
	Status operations.Status `json:"status" doc:"Always done: a write gives its uploadId only once it is durable."`
	File
	CurrentVersion int `json:"currentVersion"`
}

// FileOperationInput names one of the caller's operations.
type FileOperationInput struct {
	OperationID operations.ID `json:"operationId" required:"true" min:"1" max:"128" doc:"The operationId that you gave the call."`
}

// FileOperation is what became of a call.
type FileOperation struct {
	OperationID operations.ID     `json:"operationId"`
	Tool        string            `json:"tool"`
	Status      operations.Status `json:"status" doc:"done, awaiting_approval or failed."`
	Failure     string            `json:"failure,omitzero" doc:"Why a call that waited for approval was not applied."`
	Item        *File             `json:"item,omitzero" doc:"The file or folder as the call left it."`
}

// fileOperation returns a handler that looks up the operations of some tools.
func fileOperation(o *office.Office, of ...string) func(*kit.View, *FileOperationInput) (FileOperation, error) {
	unknown := fault.New(fault.NotFound, "no call of %s is remembered under this operationId", strings.Join(of, " or ")).
		Advise("It was refused, has not arrived, or is too old. Send the original request again.")
	return func(v *kit.View, in *FileOperationInput) (FileOperation, error) {
		op, ok := operations.Get(v, v.Me.ID, in.OperationID)
		if !ok || !slices.Contains(of, op.Tool) {
			return FileOperation{}, unknown
		}
		out := FileOperation{OperationID: op.ID, Tool: op.Tool, Status: op.Status}
		if op.Failure != nil {
			out.Failure = op.Failure.Message
		}
		if op.Status != operations.Done {
			return out, nil
		}
		result, err := o.Operations.Result(op)
		if err == nil {
			err = json.Unmarshal(result, &out.Item)
		}
		if err == nil && files.Hidden(v, cmp.Or(out.Item.FileID, out.Item.FolderID)) {
			return FileOperation{}, unknown
		}
		return out, err
	}
}

func fileStatusTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[FilesStatusInput, UploadStatus]{
			Name:        "files_status",
			Title:       "A write's status",
			Description: "Shows the file and version that an upload became. If you never got its uploadId, send the original request again instead.",
			Permission:  policy.CapFilesRead,
			Target:      kit.Anywhere[FilesStatusInput](),
			Read: func(v *kit.View, in *FilesStatusInput) (UploadStatus, error) {
				it, r, err := files.Uploaded(v, in.UploadID)
				if err != nil {
					return UploadStatus{}, err
				}
				return UploadStatus{operations.Done, showFileAt(v, it, r), it.Current.Version}, nil
			},
		},
		kit.Tool[FileOperationInput, FileOperation]{
			Name:        "files_trash_status",
			Title:       "A trashing's status",
			Description: "Shows what became of your call of files_trash or files_restore_trash.",
			Permission:  policy.CapFilesRead,
			Target:      kit.Own[FileOperationInput](),
			Read:        fileOperation(o, toolTrash, toolRestoreTrash),
		},
		kit.Tool[FileOperationInput, FileOperation]{
			Name:        "files_restore_status",
			Title:       "A version restore's status",
			Description: "Shows what became of restoring a file's version, which only the API and the command line can start.",
			Permission:  policy.CapFilesRead,
			Target:      kit.Own[FileOperationInput](),
			Read:        fileOperation(o, toolRestore),
		},
	}
}
