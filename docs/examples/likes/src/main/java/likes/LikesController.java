package likes;

import org.springframework.dao.DataAccessException;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Each request may be repeated safely, so a caller that gets no answer simply asks again. */
@RestController
@RequestMapping("/posts/{post}/likes")
class LikesController {
  private final LikeStore store;

  LikesController(LikeStore store) {
    this.store = store;
  }

  @GetMapping
  long count(@PathVariable long post) {
    return store.count(post);
  }

  @PutMapping("/{user}")
  long like(@PathVariable long post, @PathVariable long user) {
    return store.apply(new Change(post, checked(user), true));
  }

  @DeleteMapping("/{user}")
  long unlike(@PathVariable long post, @PathVariable long user) {
    return store.apply(new Change(post, checked(user), false));
  }

  @ExceptionHandler(DataAccessException.class)
  @ResponseStatus(HttpStatus.SERVICE_UNAVAILABLE)
  String unavailable(DataAccessException cause) {
    return "Try again: " + cause.getMessage();
  }

  private static long checked(long user) {
    if (user < 0 || user > LikeStore.LAST_USER) {
      throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "A user is a number from 0 to " + LikeStore.LAST_USER);
    }
    return user;
  }
}
