package agent

import (
	"context"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// FilesListInput is the input of files_list.
type FilesListInput struct {
	Space   FileSpace `json:"space" enum:"vault,shared" doc:"Only your vault, or only the shared folders."`
	Trashed bool      `json:"trashed" doc:"List the files and folders in the trash instead."`
	PageInput
}

// FilesTreeInput is the input of files_tree.
type FilesTreeInput struct {
	FolderID files.ID  `json:"folderId" max:"64" doc:"The folder to list."`
	Space    FileSpace `json:"space" enum:"vault,shared" doc:"With no folderId, the space whose top to list: your vault unless you say shared."`
	PageInput
}

// FilesSearchInput is the input of files_search.
type FilesSearchInput struct {
	Query string    `json:"query" required:"true" min:"1" max:"255" doc:"Words, or their beginnings, that the name and text must have between them."`
	Space FileSpace `json:"space" enum:"vault,shared" doc:"Only your vault, or only the shared folders."`
	PageInput
}

// FilesHistoryInput is the input of files_history.
type FilesHistoryInput struct {
	FileID files.ID `json:"fileId" required:"true" min:"1" max:"64" doc:"The file."`
	PageInput
}

// FilesGetInput is the input of files_get and files_download.
type FilesGetInput struct {
	FileID  files.ID `json:"fileId" required:"true" min:"1" max:"64" doc:"The file."`
	Version int      `json:"version" min:"1" record:"true" doc:"An earlier version, instead of the current one."`
}

// FileText is a file with its text.
type FileText struct {
	File
	Text string `json:"text"`
}

var onFileVersion = shared.OnFile(func(in *FilesGetInput) files.ID { return in.FileID })

func (in *FilesGetInput) find(v *kit.View, k *files.Keeper) (File, files.Source, error) {
	it, r, err := files.GetVersion(v, in.FileID, in.Version)
	if err != nil {
		return File{}, files.Source{}, err
	}
	return showFileAt(v, it, r), k.Source(v, r.Content), nil
}

func fileReadTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[FilesListInput, List[File]]{
			Name:        "files_list",
			Title:       "List files",
			Description: "Lists the files in your vault and the shared folders, at any depth, the last created first.",
			Permission:  policy.CapFilesRead,
			Target:      kit.Anywhere[FilesListInput](),
			Read: func(v *kit.View, in *FilesListInput) (l List[File], err error) {
				list := files.List[File]
				if in.Trashed {
					list = files.ListTrash[File]
				}
				err = l.fill(list(v, in.Space.orBoth(v), files.Page(in.PageInput), showFiles(v)))
				return l, err
			},
		},
		kit.Tool[FilesTreeInput, List[File]]{
			Name:        "files_tree",
			Title:       "List a folder",
			Description: "Lists what one folder holds directly: folders, then files, by name.",
			Permission:  policy.CapFilesRead,
			Target:      shared.OnFile(func(in *FilesTreeInput) files.ID { return in.FolderID }),
			Read: func(v *kit.View, in *FilesTreeInput) (out List[File], _ error) {
				l, err := files.Tree(v, in.Space.placeOrVault(v, in.FolderID), files.Page(in.PageInput), showFiles(v))
				err = out.fill(l.Items, l.Next, err)
				return out, err
			},
		},
		kit.Tool[FilesSearchInput, List[File]]{
			Name:        "files_search",
			Title:       "Search files",
			Description: "Finds files and folders by the words in their names, and then files by those in the first 64 KiB of their text. Follow nextCursor even if a page is empty.",
			Permission:  policy.CapFilesRead,
			Target:      kit.Anywhere[FilesSearchInput](),
			Read: func(v *kit.View, in *FilesSearchInput) (l List[File], err error) {
				err = l.fill(files.Search(v, in.Space.orBoth(v), in.Query, files.Page(in.PageInput), showFiles(v)))
				return l, err
			},
		},
		kit.Tool[FilesGetInput, FileText]{
			Name:        "files_get",
			Title:       "Read a file",
			Description: "Returns a file's version and its text, if that is UTF-8 of at most 262,144 bytes. In a run, a vault file that was written for other people is not found until they move it to the shared folders.",
			Permission:  policy.CapFilesRead,
			Target:      onFileVersion,
			Detached: func(v *kit.View, in *FilesGetInput) (func(context.Context) (FileText, error), error) {
				file, source, err := in.find(v, o.Files)
				return func(ctx context.Context) (FileText, error) {
					text, err := source.Text(ctx)
					return FileText{file, text}, err
				}, err
			},
		},
		kit.Tool[FilesHistoryInput, List[FileRevision]]{
			Name:        "files_history",
			Title:       "A file's history",
			Description: "Lists a file's versions, newest first.",
			Permission:  policy.CapFilesRead,
			Target:      shared.OnFile(func(in *FilesHistoryInput) files.ID { return in.FileID }),
			Read: func(v *kit.View, in *FilesHistoryInput) (l List[FileRevision], err error) {
				err = l.fill(files.History(v, in.FileID, files.Page(in.PageInput), showRevision))
				return l, err
			},
		},
	}
}
