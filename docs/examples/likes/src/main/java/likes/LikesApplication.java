package likes;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.scheduling.annotation.EnableScheduling;

@SpringBootApplication
@EnableScheduling
public class LikesApplication {
  public static void main(String[] arguments) {
    SpringApplication.run(LikesApplication.class, arguments);
  }
}
