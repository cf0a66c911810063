// The key, backups and restores, by the commands of the deployment page.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { makeStandIns } from "../buildah.ts";
import { Deployment, documented, numbered } from "./deployment.ts";

const [saved, later] = [numbered("saved"), numbered("later")];
let site: Deployment;

const keyOf = async (where: Deployment): Promise<string> =>
  (await where.exec("console", "cat /secrets/trusted/master.key")).stdout;

beforeAll(async () => {
  await makeStandIns();
  site = new Deployment();
  await site.up();
  await site.addBackend();
  await site.publish(saved);
  await site.untilArchived(saved.at(-1));
  await site.sh(documented("docker compose exec -T console cat /secrets/trusted/master.key >master.key"));
  await site.sh(documented("docker compose exec -T console edgeseal backup - >monday.backup"));
  await site.publish(later);
  await site.untilArchived(later.at(-1));
});
afterAll(() => site.close());

test("a restore that is refused changes nothing, and the system runs again", async () => {
  await expect(site.sh("deploy/restore monday.backup")).rejects.toThrow("--replace");
  await site.sh("head -c 2000 monday.backup >cut.backup");
  await expect(site.sh("deploy/restore cut.backup --replace")).rejects.toThrow("The restore failed");
  await site.sh("docker stand-in wait");
  expect(await site.stored()).toEqual([...saved, ...later]);
});

test("a restore of Redis alone keeps the newer history", async () => {
  await site.up("deploy/restore monday.backup --replace --archive none");
  expect(await site.stored()).toEqual([...saved, ...later]);
});

test("a restore puts the system and its archive back", async () => {
  await site.up(documented("deploy/restore monday.backup --replace"));
  await site.untilArchived(saved.at(-1));
  expect(await site.stored()).toEqual(saved);
});

test("a new machine needs only the backup and the key, and the client's credential still works", async () => {
  const fresh = new Deployment();
  onTestFinished(() => fresh.close());
  await site.sh(`cp monday.backup master.key backend.json ${fresh.checkout}`);
  await fresh.up(documented("deploy/restore monday.backup --master-key-file master.key"));
  await fresh.untilArchived(saved.at(-1));
  await fresh.publish(later);
  expect(await fresh.stored()).toEqual([...saved, ...later]);
});

test("the key is rotated while the system runs, and an earlier backup brings its own key back", async () => {
  const oldKey = await keyOf(site);
  const rotation = await site.sh(documented("docker compose run --rm key rotate"));
  expect(rotation.stdout).toContain("credential backend");
  expect(rotation.stderr).not.toContain("Copy the key file");
  expect(await keyOf(site)).not.toContain(oldKey.trim());
  await site.publish(later);
  await site.untilArchived(later.at(-1));
  expect(await site.stored()).toEqual([...saved, ...later]);

  await site.up("deploy/restore monday.backup --replace --master-key-file master.key");
  expect(await keyOf(site)).toBe(oldKey);
  expect(await site.stored()).toEqual(saved);
});
