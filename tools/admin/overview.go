package admin

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/tools/kit"
)

func overviewTools(o *office.Office) []kit.Declaration { return []kit.Declaration{inbox(o)} }
