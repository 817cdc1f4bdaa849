package clients;

import jakarta.servlet.http.HttpSession;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.event.EventListener;
import org.springframework.session.events.SessionDestroyedEvent;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The application behind SpringTest. It has no Redis code or configuration of its own. */
@SpringBootApplication
@EnableCaching
@RestController
class Shop {
  private final AtomicInteger lookups = new AtomicInteger();
  private final BlockingQueue<SessionDestroyedEvent> endedSessions = new LinkedBlockingQueue<>();

  @Cacheable("prices")
  String price(String product) {
    return product + " at lookup " + lookups.incrementAndGet();
  }

  @CacheEvict(cacheNames = "prices", allEntries = true, beforeInvocation = true)
  void forgetPrices() {}

  @GetMapping("/visit")
  String visit(HttpSession session) {
    int visits = session.getAttribute("visits") instanceof Integer earlier ? earlier + 1 : 1;
    session.setAttribute("visits", visits);
    return "visit " + visits;
  }

  @EventListener
  void onSessionEnd(SessionDestroyedEvent event) {
    endedSessions.add(event);
  }

  BlockingQueue<SessionDestroyedEvent> endedSessions() {
    return endedSessions;
  }
}
