//! Random players. They know each round's crash point, and aim at its boundaries.

use crash_server::domain::crash::player_bet::CrashAction;
use crash_server::domain::ids::{AccountId, SessionEpoch};
use crash_server::domain::seed_pair::bet::{SeedAction, SeedRequest};
use crash_server::domain::seed_pair::selection::Selection;
use crash_server::engine::input::{Input, PlayerCommand, ReplyAddress, Sender};
use crash_server::fair::dice::{Prediction, Target};

use super::random_rules::pick_one;
use super::scripted::{create_bet, create_id, create_request};
use super::simulation::{Event, GameRequest, Simulation};

impl Simulation {
    /// Also schedules the next action.
    pub fn run_player_action(&mut self) {
        let account = self.rng.u64(1..=self.player_count);
        let sockets = self.list_sockets(account);
        match self.rng.u8(..115) {
            0..=49 if self.get_balance(account) < self.unit => self.add_funds(account),
            0..=3 if sockets.len() < 3 => _ = self.open_socket(account),
            0..=13 if !sockets.is_empty() => {
                let socket = pick_one(&mut self.rng, &sockets);
                self.close_sockets(|sender| *sender == socket);
                if self.rng.u8(..4) == 0 {
                    self.open_socket(account);
                }
            }
            14..=27 if !self.sent_requests.is_empty() => self.repeat_request(),
            100.. => self.play_dice(account),
            _ => self.play_crash(account),
        }
        let gap_ms = self.rng.u64(..=self.get_action_interval_ms());
        self.schedule_event(gap_ms, Event::PlayerAction);
    }

    fn get_balance(&self, account: u64) -> u64 {
        let model = &self.environment.model;
        if model.is_seamless {
            self.wallet.get_balance(account)
        } else {
            model.ledger.get_balance(account)
        }
    }

    fn add_funds(&mut self, account: u64) {
        if self.environment.model.is_seamless {
            self.wallet.deposit_funds(account, 40 * self.unit);
        } else if self.get_currency(account) == "PLAY" && self.rng.bool() {
            let starting_balance = (200 * self.unit).try_into().unwrap();
            if let Some(sender) = self.select_socket(account) {
                self.submit_player_command(sender, PlayerCommand::Refill { starting_balance });
            }
        } else {
            self.send_new_transfer(account, (200 * self.unit).cast_signed());
        }
    }

    /// About ten actions while bets are open, and a few in each flight.
    fn get_action_interval_ms(&self) -> u64 {
        match self.environment.model.get_round() {
            Some((_, round)) if self.now < round.bets_close_at => round.rules.betting_ms / 5,
            Some((_, round)) if self.get_crash_time().is_some() => {
                (400.0 / round.rules.growth_per_second) as u64 + 1
            }
            _ => self.environment.model.rules.betting_ms / 3 + 25,
        }
    }

    fn get_crash_time(&self) -> Option<u64> {
        let (_, round) = self.environment.model.get_round()?;
        Some(round.trace.as_ref()?.started_at + round.end_ms).filter(|&end| end >= self.now)
    }

    fn generate_stake(&mut self) -> u64 {
        let stake = self.rng.u64(..=10 * self.unit);
        pick_one(&mut self.rng, &[stake, stake, stake, self.unit, stake % 120])
    }

    fn play_crash(&mut self, account: u64) {
        let Some((number, round)) = self.environment.model.get_round() else { return };
        let (end_multiplier, bets_close_at) = (round.end_multiplier, round.bets_close_at);
        let is_right_phase = self.rng.u8(..10) > 0;
        let (action, deadline) = match self.rng.u8(..8) {
            _ if (self.now >= bets_close_at) == is_right_phase => {
                (CrashAction::CashOut, self.get_crash_time())
            }
            0 => (CrashAction::Cancel, Some(bets_close_at)),
            _ => {
                let (near, any) = (end_multiplier + self.rng.u64(..3) - 1, self.rng.u64(100..400));
                let target = pick_one(&mut self.rng, &[None, None, Some(near), Some(any)]);
                if target.is_none() && self.rng.u8(..6) == 0 {
                    // At the take-off, while the multiplier is below 1.01.
                    let delay_ms = bets_close_at.saturating_sub(self.now) + self.rng.u64(..2);
                    self.schedule_event(delay_ms, Event::Reconnect(account));
                }
                (create_bet(self.generate_stake(), target), Some(bets_close_at))
            }
        };
        let delay_ms = match (self.rng.u8(..10), deadline) {
            (0 | 1, Some(deadline)) => (deadline + self.rng.u64(..3)).saturating_sub(self.now + 1),
            (2, _) => self.rng.u64(..=4 * self.get_action_interval_ms()),
            _ => 0,
        };
        // Ids recur in other rounds and for other players, and sometimes collide. The model does
        // not know which debits are pending, so a cash-out never collides with one.
        let is_separate = self.environment.model.is_seamless && action == CrashAction::CashOut;
        let id = (self.rng.u8(..40) + 40 * u8::from(is_separate)).to_string();
        let round = number + u64::from(self.rng.u8(..50) == 0);
        let request = GameRequest::Crash(create_request(&id, round, self.rng.u8(..2), action));
        self.sent_requests.push((account, request.clone()));
        self.schedule_event(delay_ms, Event::Request(account, request));
    }

    pub fn generate_dice_bet(&mut self) -> SeedAction {
        let prediction = Prediction {
            target: Target::from_hundredths(self.rng.u16(200..=9800)).unwrap(),
            over: self.rng.bool(),
        };
        SeedAction::Bet {
            stake: self.generate_stake().try_into().unwrap(),
            selection: Selection::Dice(prediction),
        }
    }

    fn play_dice(&mut self, account: u64) {
        let action = match self.rng.u8(..8) {
            0 => SeedAction::Show,
            1 | 2 => SeedAction::Rotate(self.rng.u32(..).to_string().parse().unwrap()),
            _ => self.generate_dice_bet(),
        };
        self.send_dice_request(account, action);
    }

    pub fn send_dice_request(&mut self, account: u64, action: SeedAction) {
        let id = create_id(&format!("dice-{}", self.generate_id()));
        let request = GameRequest::Dice(SeedRequest { id, action });
        self.sent_requests.push((account, request.clone()));
        self.send_request(account, request);
    }

    /// Usually a recent request, and usually unchanged.
    fn repeat_request(&mut self) {
        let max_age = pick_one(&mut self.rng, &[1, 4, 16, 200]).min(self.sent_requests.len());
        let index = self.sent_requests.len() - self.rng.usize(1..=max_age);
        let (account, mut request) = self.sent_requests[index].clone();
        let is_seamless = self.environment.model.is_seamless;
        match &mut request {
            _ if self.rng.u8(..6) > 0 => {}
            GameRequest::Crash(request)
                if !is_seamless || request.action != CrashAction::CashOut =>
            {
                let actions =
                    [CrashAction::Cancel, create_bet(self.unit, None), CrashAction::CashOut];
                request.action =
                    pick_one(&mut self.rng, &actions[..if is_seamless { 2 } else { 3 }]);
            }
            GameRequest::Dice(SeedRequest { action: action @ SeedAction::Bet { .. }, .. }) => {
                *action = self.generate_dice_bet()
            }
            _ => {}
        }
        self.send_request(account, request);
    }

    pub fn send_request(&mut self, account: u64, request: GameRequest) {
        let Some(sender) = self.select_socket(account) else { return };
        let command = match request {
            GameRequest::Crash(request) => PlayerCommand::Crash(request),
            GameRequest::Dice(_) if self.is_dice_suspended => return,
            GameRequest::Dice(request) => PlayerCommand::SeedPair(request),
        };
        if !self.environment.model.requests.is_ambiguous(sender, &command) {
            self.submit_player_command(sender, command);
        }
    }

    fn list_sockets(&self, account: u64) -> Vec<Sender> {
        let sockets = self.process.iter().flat_map(|process| &process.sockets);
        sockets.filter(|sender| sender.account.0 == account).copied().collect()
    }

    fn select_socket(&mut self, account: u64) -> Option<Sender> {
        match &self.list_sockets(account)[..] {
            [] => self.open_socket(account),
            sockets => Some(pick_one(&mut self.rng, sockets)),
        }
    }

    /// Some sign-ins validated their token just before the last revocation.
    fn open_socket(&mut self, account: u64) -> Option<Sender> {
        let epoch = self.environment.model.access.get_stored_epoch(account);
        let is_stale = epoch > 0 && self.list_sockets(account).is_empty() && self.rng.u8(..8) == 0;
        let session_epoch = Some(SessionEpoch(epoch - i64::from(is_stale)));
        self.close_sockets(|sender| {
            sender.account.0 == account && sender.session_epoch != session_epoch
        });
        let sender = Sender {
            address: ReplyAddress(self.generate_id()),
            account: AccountId(account),
            session_epoch,
        };
        self.process.as_mut()?.sockets.push(sender);
        self.submit_player_command(sender, PlayerCommand::Connect { token: "token".into() });
        Some(sender)
    }

    pub fn reconnect_player(&mut self, account: u64) {
        self.close_sockets(|sender| sender.account.0 == account);
        self.open_socket(account);
    }

    pub fn close_sockets(&mut self, predicate: impl Fn(&Sender) -> bool) {
        let Some(process) = &mut self.process else { return };
        for sender in Vec::from_iter(process.sockets.extract_if(.., |sender| predicate(sender))) {
            self.submit_player_command(sender, PlayerCommand::Disconnect);
        }
    }

    fn submit_player_command(&mut self, sender: Sender, command: PlayerCommand) {
        self.environment.model.handle_command(self.now, sender, &command);
        self.submit_input(Input::Player(sender, command));
    }
}
