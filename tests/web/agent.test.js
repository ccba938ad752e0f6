// The agent's page. agent_page.bats runs the agent at $URL, with the token "sesame". It has an hour of
// windows, each of 100 samples, and memory profiles from an earlier agent.

const assert = require('node:assert/strict');
const { after, before, describe, it } = require('node:test');
const { launch } = require('./browser.js');

/** @import { Browser, Page } from 'playwright-core' */

const URL = String(process.env.URL);
/** Unix seconds at which the hour of windows starts. */
const START = Number(process.env.START);

/** @param {number} seconds after the start */
const iso = (seconds) => new Date(1000 * (START + seconds)).toISOString().slice(0, 19);

/**
 * @param {Page} page
 * @param {number} windows
 */
function awaitWindows(page, windows) {
  return page
    .locator('#summary', { hasText: ` ${(100 * windows).toLocaleString('en-US')} samples` })
    .waitFor();
}

describe("the agent's page", () => {
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  before(async () => {
    browser = await launch();
    const httpCredentials = { username: 'anyone', password: 'sesame' };
    page = await browser.newPage({ httpCredentials, timezoneId: 'UTC' });
    page.setDefaultTimeout(120000);
  });
  after(() => browser.close());

  it('opens with the token as a password, and loads another time', async () => {
    await page.goto(`${URL}/?since=${iso(0)}Z&until=${iso(600)}Z`);
    await awaitWindows(page, 10);
    assert.match(
      String(await page.textContent('#when')),
      new RegExp(`^${iso(0).replace('T', ' ')} to .*${iso(600).slice(11)} UTC$`),
    );
    await page.fill('#until', `${iso(1200)}Z`);
    await page.keyboard.press('Enter');
    await awaitWindows(page, 20);
    await page.click('#agent-times button:text-is("24 h")');
    await awaitWindows(page, 60);
  });

  it('gives a link with fixed times, once something is chosen', async () => {
    await page.click('#tabs button:text-is("Memory")');
    assert.match(page.url(), /\/\?since=[\d.]+&until=[\d.]+#profile=memory$/);
    await page.reload();
    assert.equal(await page.textContent('#title'), 'Memory profile');
    assert.match(String(await page.textContent('#summary')), / 11,000 samples/);
  });

  it('answers a wrong time or path with a way on', async () => {
    for (const [path, problem] of [
      ['/?since=<b>noon', /'<b>noon' is not a time/],
      ['/&profile=memory', /the paths are/],
    ]) {
      await page.goto(URL + path);
      assert.match(String(await page.textContent('.problem')), new RegExp(problem));
      await page.click('#agent-times button:text-is("6 h")');
      await awaitWindows(page, 60);
    }
  });
});
