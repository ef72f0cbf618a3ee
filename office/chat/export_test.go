package chat

const MaxMembers = maxMembers
