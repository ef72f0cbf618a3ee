package web

// routes registers every page and form.
func (s *Site) routes() {
	s.signInRoutes()
	s.overviewRoutes()
}
