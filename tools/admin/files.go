package admin

import (
	"context"
	"slices"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// File is a file or a folder.
type File struct {
	ID       files.ID   `json:"id"`
	Kind     files.Kind `json:"kind" doc:"file or folder."`
	Name     string     `json:"name"`
	Agent    string     `json:"agent,omitzero" doc:"The agent whose vault holds it. Absent in the shared folders."`
	Path     string     `json:"path"`
	ParentID files.ID   `json:"parent_id,omitzero"`
	*FileRevision
	CreatedAt time.Time `json:"created_at"`
	TrashedAt time.Time `json:"trashed_at,omitzero"`
	PurgeAt   time.Time `json:"purge_at,omitzero" doc:"When the trash deletes it for good."`
}

// FileRevision is one version of a file.
type FileRevision struct {
	Version      int       `json:"version"`
	Size         int64     `json:"size" doc:"In bytes."`
	ContentType  string    `json:"content_type"`
	Author       string    `json:"author,omitzero" doc:"An email or a slug. Absent for an agent that you may not see."`
	WrittenAt    time.Time `json:"written_at"`
	RestoredFrom int       `json:"restored_from,omitzero"`
}

func showRevision(v *kit.View, r files.Revision) FileRevision {
	shown := FileRevision{Version: r.Version, Size: r.Size, ContentType: r.ContentType, WrittenAt: r.Written, RestoredFrom: r.RestoredFrom}
	if a, ok := people.Get(v, r.Author); ok && (a.Kind == people.Human || v.Can(policy.AgentRead, v.TargetOf(a.ID))) {
		shown.Author = a.Handle
	}
	return shown
}

func showFileAt(v *kit.View, it *files.Item, r files.Revision) File {
	f := File{
		ID: it.ID, Kind: it.Kind, Name: it.Name, Agent: people.Handle(v, it.Space.Owner()),
		Path: files.Path(v, it), ParentID: it.Parent, CreatedAt: it.Created,
	}
	if it.Kind == files.File {
		f.FileRevision = new(showRevision(v, r))
	}
	if it.Trash != nil {
		f.TrashedAt, f.PurgeAt = it.Trash.At, it.Trash.Until
	}
	return f
}

func showFile(v *kit.View, it *files.Item) File { return showFileAt(v, it, it.Current) }

func showFiles(v *kit.View) func(*files.Item) File {
	return func(it *files.Item) File { return showFile(v, it) }
}

// SpaceInput names an agent's vault, or else the shared folders.
type SpaceInput struct {
	Agent string `json:"agent" max:"64" doc:"The slug of the agent whose vault to use, which takes run.transcript.read. Without it, the shared folders."`
}

func (in SpaceInput) space(v *kit.View) (files.Space, error) {
	if in.Agent == "" {
		return files.Shared, nil
	}
	id, known := people.FindEver(v, people.Agent, policy.Catalog.SubjectID(in.Agent))
	if !known || !v.Can(policy.AgentRead, v.TargetOf(id)) && !files.CanRead(v, files.Vault(id)) {
		return "", fault.New(fault.NotFound, "no such agent, or you may not see it")
	}
	return files.Vault(id), v.Permit(policy.RunTranscriptRead, v.TargetOf(id))
}

// PlaceInput names a folder, or the top of a space.
type PlaceInput struct {
	FolderID files.ID `json:"folder_id" max:"64" doc:"The folder. Without it, the top of the vault or of the shared folders."`
	SpaceInput
}

// place names nothing if in is empty.
func (in PlaceInput) place(v *kit.View) (p files.Place, err error) {
	if p.Folder = in.FolderID; in.Agent != "" {
		p.Space, err = in.space(v)
	}
	return p, err
}

// FilesListInput is the input of files_list.
type FilesListInput struct {
	SpaceInput
	Trashed bool `json:"trashed" doc:"List the files and folders in the trash instead."`
	PageInput
}

// FilesTreeInput is the input of files_tree.
type FilesTreeInput struct {
	PlaceInput
	PageInput
}

// FilesSearchInput is the input of files_search.
type FilesSearchInput struct {
	Query string `json:"query" required:"true" min:"1" max:"255" doc:"Words, or their beginnings, that the name and text must have between them."`
	SpaceInput
	PageInput
}

// FileInput names a file or a folder.
type FileInput struct {
	ID files.ID `json:"id" required:"true" min:"1" max:"64" doc:"Its id."`
}

func (in FileInput) file() files.ID { return in.ID }

// onFile is the target of a tool whose input embeds [FileInput].
func onFile[In interface{ file() files.ID }]() kit.Finder[In] {
	return shared.OnFile(func(in *In) files.ID { return (*in).file() })
}

// FileVersionInput names a version of a file.
type FileVersionInput struct {
	FileInput
	Version int `json:"version" min:"1" record:"true" doc:"An earlier version, instead of the current one."`
}

func (in *FileVersionInput) find(v *kit.View, k *files.Keeper) (File, files.Source, error) {
	it, r, err := files.GetVersion(v, in.ID, in.Version)
	if err != nil {
		return File{}, files.Source{}, err
	}
	return showFileAt(v, it, r), k.Source(v, r.Content), nil
}

// FilesHistoryInput is the input of files_history.
type FilesHistoryInput struct {
	FileInput
	PageInput
}

// FileContext says where something is, and whether the caller may write there.
type FileContext struct {
	Trail    []File `json:"trail" doc:"The folders that lead there, from the top down."`
	CanWrite bool   `json:"can_write"`
}

func showFileContext(v *kit.View, space files.Space, trail []*files.Item) FileContext {
	c := FileContext{CanWrite: files.MayWrite(v, space) == nil}
	for _, folder := range trail {
		c.Trail = append(c.Trail, showFile(v, folder))
	}
	return c
}

// FolderPage is one page of a folder.
type FolderPage struct {
	List[File]
	FileContext
}

// FileDetails is a file or a folder, without its content.
type FileDetails struct {
	File
	FileContext
}

// FileText is a file with its text.
type FileText struct {
	File
	Text string `json:"text"`
}

// FileDownload is a file with its content as a stream.
type FileDownload struct {
	File
	tools.Download
}

// FileStorage is the state of the office's storage allowance.
type FileStorage struct {
	UsedBytes  int64 `json:"used_bytes"`
	LimitBytes int64 `json:"limit_bytes"`
	TrashDays  int   `json:"trash_days"`
}

func fileTools(o *office.Office) []kit.Declaration {
	return slices.Concat(fileListTools(), fileReadTools(o), fileWriteTools(o), fileTrashTools())
}

func fileListTools() []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[FilesTreeInput, FolderPage]{
			Name:        "files_tree",
			Title:       "List a folder",
			Description: "Lists what one folder holds directly: folders, then files, by name.",
			Permission:  policy.FilesRead,
			Target:      shared.OnFile(func(in *FilesTreeInput) files.ID { return in.FolderID }),
			Read: func(v *kit.View, in *FilesTreeInput) (FolderPage, error) {
				place, err := in.place(v)
				if err != nil {
					return FolderPage{}, err
				}
				l, err := files.Tree(v, place.Or(files.Shared), files.Page(in.PageInput), showFiles(v))
				return FolderPage{List[File]{l.Items, l.Next}, showFileContext(v, l.Space, l.Trail)}, err
			},
		},
		kit.Tool[FilesListInput, List[File]]{
			Name:        "files_list",
			Title:       "List files",
			Description: "Lists the files of the shared folders or of a vault, at any depth, the last created first.",
			Permission:  policy.FilesRead,
			Target:      kit.Anywhere[FilesListInput](),
			Read: func(v *kit.View, in *FilesListInput) (l List[File], err error) {
				space, err := in.space(v)
				if err != nil {
					return l, err
				}
				list := files.List[File]
				if in.Trashed {
					list = files.ListTrash[File]
				}
				l.Items, l.NextCursor, err = list(v, []files.Space{space}, files.Page(in.PageInput), showFiles(v))
				return l, err
			},
		},
		kit.Tool[FilesSearchInput, List[File]]{
			Name:        "files_search",
			Title:       "Search files",
			Description: "Finds files and folders by the words in their names, and then files by those in the first 64 KiB of their text. A page may be empty and still have a next.",
			Permission:  policy.FilesRead,
			Target:      kit.Anywhere[FilesSearchInput](),
			Read: func(v *kit.View, in *FilesSearchInput) (l List[File], err error) {
				space, err := in.space(v)
				if err != nil {
					return l, err
				}
				l.Items, l.NextCursor, err = files.Search(v, []files.Space{space}, in.Query, files.Page(in.PageInput), showFiles(v))
				return l, err
			},
		},
		kit.Tool[FilesHistoryInput, List[FileRevision]]{
			Name:        "files_history",
			Title:       "A file's history",
			Description: "Lists a file's versions, newest first.",
			Permission:  policy.FilesRead,
			Target:      onFile[FilesHistoryInput](),
			Read: func(v *kit.View, in *FilesHistoryInput) (l List[FileRevision], err error) {
				show := func(r files.Revision) FileRevision { return showRevision(v, r) }
				l.Items, l.NextCursor, err = files.History(v, in.ID, files.Page(in.PageInput), show)
				return l, err
			},
		},
	}
}

func fileReadTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[FileInput, FileDetails]{
			Name:        "files_show",
			Title:       "A file's details",
			Description: "Shows a file or a folder, without its content.",
			Permission:  policy.FilesRead,
			Target:      onFile[FileInput](),
			Read: func(v *kit.View, in *FileInput) (FileDetails, error) {
				it, err := files.Get(v, in.ID)
				if err != nil {
					return FileDetails{}, err
				}
				return FileDetails{showFile(v, it), showFileContext(v, it.Space, files.Ancestors(v, it))}, nil
			},
		},
		kit.Tool[FileVersionInput, FileText]{
			Name:        "files_get",
			Title:       "Read a file",
			Description: "Returns a file's text, if that is UTF-8 of at most 262,144 bytes.",
			Permission:  policy.FilesRead,
			Target:      onFile[FileVersionInput](),
			Detached: func(v *kit.View, in *FileVersionInput) (func(context.Context) (FileText, error), error) {
				file, source, err := in.find(v, o.Files)
				return func(ctx context.Context) (FileText, error) {
					text, err := source.Text(ctx)
					return FileText{file, text}, err
				}, err
			},
		},
		kit.Tool[FileVersionInput, FileDownload]{
			Name:        "files_download",
			Title:       "Download a file",
			Description: "Streams a file of any size and type.",
			Permission:  policy.FilesRead,
			Target:      onFile[FileVersionInput](),
			Detached: func(v *kit.View, in *FileVersionInput) (func(context.Context) (FileDownload, error), error) {
				file, source, err := in.find(v, o.Files)
				return func(ctx context.Context) (FileDownload, error) {
					content, err := source.Open(ctx)
					return FileDownload{file, tools.Download{Content: content, Length: file.Size, Filename: file.Name}}, err
				}, err
			},
		},
		kit.Tool[kit.None, FileStorage]{
			Name:        "files_storage",
			Title:       "Storage in use",
			Description: "Shows how much of the office's storage allowance is in use.",
			Permission:  policy.FilesRead,
			Read: func(v *kit.View, _ *kit.None) (FileStorage, error) {
				usage := files.Storage(v)
				return FileStorage{usage.Used, usage.Limit, v.Policy.Office.Files.TrashDays}, nil
			},
		},
	}
}
