"""The web view of queues, chats and users. It reads and acts through `chatlane.operations`."""
