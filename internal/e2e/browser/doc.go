// Package browser drives the web pages in real Chromium. It holds only tests.
//
// With OFFICED_SCREENSHOTS set to a folder, TestEveryPage saves each page there,
// wide and narrow, light and dark.
package browser
