package likes;

/** Whether a user now likes a post. It is a state and not a step, so applying it twice does no harm. */
record Change(long post, long user, boolean liked) {}
