package web

import (
	"net/url"
	"path"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/human"
)

// maxPreviewBytes is the largest file whose text a page shows.
const maxPreviewBytes = 16 << 10

// The destinations of a move that are not folders.
const (
	toShared = "shared"
	toVault  = "vault:"
)

// listing is what a folder holds, what a search found, or the trash.
type listing struct {
	admin.FolderPage
	// Agent is whose vault it is in, and Folder its id unless it is the top.
	Agent, Folder string
	Query         string
	Trash         bool
}

type spacePage struct {
	listing
	Desk    *human.Desk
	Storage admin.FileStorage
}

type filePage struct {
	admin.FileDetails
	// Contents is set for a folder, and the rest for a file.
	Contents *listing
	Text     *admin.FileText
	History  admin.List[admin.FileRevision]
	// Places are where it can be moved.
	Places []option
}

// Markdown reports whether the file's text is rendered.
func (p filePage) Markdown() bool { return strings.EqualFold(path.Ext(p.Name), ".md") }

func (s *Site) fileRoutes() {
	s.page("/files", "files", loadSpace)
	s.page("/agents/{slug}/vault", "files", loadSpace)
	s.page("/files/{id}", "file", loadFile)
	s.form("/files/upload", action{Tool: "admin.files_upload", Filename: "name", Done: "{name} is uploaded."})
	s.form("/files/folders", action{Tool: "admin.files_folders_create", Then: "/files/{id}", Done: "The folder is created."})
	s.form("/files/{id}/upload", action{Tool: "admin.files_upload", Done: "Version {version} is uploaded."})
	s.form("/files/{id}/organize", action{Tool: "admin.files_organize", Done: "It is now {path}.", Adjust: moveTo})
	s.form("/files/{id}/revert", action{Tool: "admin.files_restore", Done: "That version is back, as version {version}."})
	s.form("/files/{id}/trash", action{Tool: "admin.files_trash", After: func(out any) (string, string) {
		f := out.(admin.File)
		return folderOf(f), f.Name + " is in the trash."
	}})
	s.form("/files/{id}/restore", action{Tool: "admin.files_restore_trash", Then: "/files/{id}", Done: "{name} is restored.", Adjust: moveTo})
	s.form("/files/{id}/delete", action{Tool: "admin.files_delete", Done: "It is deleted for good."})
	s.download("/files/{id}/download", "admin.files_download")
}

// folderOf returns the page that lists a file.
func folderOf(f admin.File) string {
	switch {
	case f.ParentID != "":
		return join("/files", []any{f.ParentID})
	case f.Agent != "":
		return join("/agents", []any{f.Agent, "vault"})
	}
	return "/files"
}

func moveTo(in args, fields url.Values) error {
	to := fields.Get("_to")
	if slug, isVault := strings.CutPrefix(to, toVault); isVault {
		in["agent"] = slug
	} else if to == toShared {
		in["shared"] = true
	} else if to != "" {
		in["folder_id"] = to
	}
	return nil
}

func loadSpace(v *view) any {
	v.Title = "Files"
	v.Watch(ledger.TopicEntries)
	p := spacePage{listing: listing{Agent: v.Param("slug"), Query: strings.TrimSpace(v.Query("q")), Trash: v.Query("show") == "trash"}}
	in := args{"agent": p.Agent, "limit": rowsPerPage, "cursor": v.Query("cursor")}
	switch {
	case p.Trash:
		in["trashed"] = true
		p.List = read[admin.List[admin.File]](v, "admin.files_list", in)
	case p.Query != "":
		in["query"] = p.Query
		p.List = read[admin.List[admin.File]](v, "admin.files_search", in)
	default:
		p.FolderPage = read[admin.FolderPage](v, "admin.files_tree", in)
	}
	if p.Storage, _ = try[admin.FileStorage](v, "admin.files_storage", nil); p.Agent != "" {
		p.Desk = new(readAgent(v))
	}
	return p
}

func loadFile(v *view) any {
	id := v.Param("id")
	p := filePage{FileDetails: read[admin.FileDetails](v, "admin.files_show", args{"id": id})}
	if v.Title = p.Name; p.Agent != "" {
		v.Section = "/agents"
	}
	v.Watch(ledger.TopicEntries)
	switch {
	case v.err != nil:
	case !p.TrashedAt.IsZero():
		p.Places = append(options("", "Where it was"), tops(p.File)...)
	case p.Kind == files.Folder:
		tree := read[admin.FolderPage](v, "admin.files_tree", args{"folder_id": id, "limit": rowsPerPage, "cursor": v.Query("cursor")})
		p.Contents, p.Places = &listing{FolderPage: tree, Agent: p.Agent, Folder: id}, readPlaces(v, p.FileDetails)
	default:
		p.History = read[admin.List[admin.FileRevision]](v, "admin.files_history", args{"id": id, "limit": mailsPerPage, "cursor": v.Query("cursor")})
		p.Text, p.Places = readPreview(v, p.File), readPlaces(v, p.FileDetails)
	}
	return p
}

func readPreview(v *view, f admin.File) *admin.FileText {
	if f.Size > maxPreviewBytes {
		return nil
	}
	text, err := ask[admin.FileText](v, "admin.files_get", args{"id": f.ID, "version": f.Version})
	if err == nil {
		return &text
	} else if !fault.Is(err, fault.Invalid) { // as for a file that is not text
		v.Fail(err)
	}
	return nil
}

func tops(f admin.File) []option {
	if f.Agent == "" {
		return options(toShared, "Shared folders")
	}
	return options(toVault+f.Agent, "The vault of "+f.Agent, toShared, "Shared folders, where the whole office sees it")
}

// readPlaces offers the folders above an item, and those beside it.
func readPlaces(v *view, f admin.FileDetails) []option {
	if !f.CanWrite {
		return nil
	}
	in := args{"folder_id": string(f.ParentID), "limit": rowsPerPage}
	if f.ParentID == "" {
		in["agent"] = f.Agent
	}
	places := append(options("", "Stay where it is"), tops(f.File)...)
	for _, folder := range append(f.Trail, read[admin.FolderPage](v, "admin.files_tree", in).Items...) {
		if folder.Kind == files.Folder && folder.ID != f.ID && folder.ID != f.ParentID {
			places = append(places, option{Value: string(folder.ID), Label: folder.Path})
		}
	}
	return places
}
